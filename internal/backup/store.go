// Package backup copies the data of an instance to an S3-compatible store, and back onto a volume.
package backup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/encrypt"

	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// permanentError is a failure that another attempt would meet too.
type permanentError struct{ error }

func (e permanentError) Unwrap() error { return e.error }

func permanent(format string, args ...any) error { return permanentError{fmt.Errorf(format, args...)} }

// IsPermanent reports whether it takes a person to get past err.
func IsPermanent(err error) bool {
	_, is := errors.AsType[permanentError](err)
	return is
}

// Store is a folder in a bucket.
type Store struct {
	backupapi.Store
	client *minio.Client
	// encryption is asked for with each file. It may be nil.
	encryption encrypt.ServerSide
}

func (s *Store) key(name string) string { return path.Join(s.Folder, name) }

// prefix returns the start of the folder's keys. It ends in a slash, so that folder a does not match folder ab.
func (s *Store) prefix() string { return strings.TrimPrefix(s.Folder+"/", "/") }

// explain turns an error of the S3 library into one for the user. Of a refusal it gives only the code, since some S3
// services repeat the access key in their message.
func (s *Store) explain(err error) error {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	switch {
	case err == nil:
		return nil
	case reply.Code == minio.NoSuchBucket:
		return permanent("bucket %q does not exist", s.Bucket)
	case reply.StatusCode != http.StatusForbidden && reply.StatusCode != http.StatusUnauthorized:
		return fmt.Errorf("the S3 request failed: %w", err)
	case s.Secret == "":
		return permanent("S3 refuses the credentials of the pod's identity for %s (%s): set s3.credentialsSecret, or grant the service account access", s, reply.Code)
	default:
		return permanent("S3 refuses the credentials in Secret %q for %s (%s)", s.Secret, s, reply.Code)
	}
}

func isMissing(err error) bool {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	return reply.Code == minio.NoSuchKey
}

// download copies at most limit bytes of an object.
func (s *Store) download(ctx context.Context, name string, to io.Writer, limit int64) error {
	object, err := s.client.GetObject(ctx, s.Bucket, s.key(name), minio.GetObjectOptions{})
	if err != nil {
		return err
	}
	defer func() { _ = object.Close() }()
	if small, isInMemory := to.(*bytes.Buffer); isInMemory { // It needs no buffer, and a listing reads thousands.
		_, err = small.ReadFrom(io.LimitReader(object, limit))
		return err
	}
	_, err = io.CopyBuffer(to, io.LimitReader(object, limit), make([]byte, 1<<20))
	return err
}

// put stores a small object in one request.
func (s *Store) put(ctx context.Context, name, contentType string, content []byte) error {
	_, err := s.client.PutObject(ctx, s.Bucket, s.key(name), bytes.NewReader(content), int64(len(content)), minio.PutObjectOptions{
		ContentType: contentType, SendContentMd5: true, DisableMultipart: true, DisableContentSha256: true, ServerSideEncryption: s.encryption,
	})
	return s.explain(err)
}

// remove succeeds if the object is not there, which Google Cloud Storage reports and S3 does not.
func (s *Store) remove(ctx context.Context, key string) error {
	err := s.client.RemoveObject(ctx, s.Bucket, key, minio.RemoveObjectOptions{})
	if isMissing(err) {
		return nil
	}
	return s.explain(err)
}

// Delete removes the backup in the folder, with what failed attempts have left, and nothing else that is there. The
// manifest goes first, so that a half-deleted backup is not taken for a complete one.
func (s *Store) Delete(ctx context.Context) error {
	if err := s.remove(ctx, s.key(manifestName)); err != nil {
		return err
	}
	for object := range s.client.ListObjectsIter(ctx, s.Bucket, minio.ListObjectsOptions{Prefix: s.prefix()}) {
		if object.Err != nil {
			return s.explain(object.Err)
		}
		if !shardName.MatchString(strings.TrimPrefix(object.Key, s.prefix())) {
			continue
		}
		if err := s.remove(ctx, object.Key); err != nil {
			return err
		}
	}
	s.abortLeftUploads(ctx)
	return nil
}
