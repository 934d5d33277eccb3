// Package backup copies the data of an instance to an S3-compatible store, and back onto a volume.
package backup

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const (
	// An upload holds this many parts in memory, and sends them at once.
	partsInFlight = 3
	minPartSize   = 8 << 20
	// plannedParts is half of what S3 allows, as a snapshot's size is only estimated.
	plannedParts = 5000
	// storeAttempts is how often one request is sent. Beyond that, the container is started again.
	storeAttempts = 5
)

// hopelessError is a failure that another attempt would meet too.
type hopelessError struct{ error }

func hopeless(format string, args ...any) error { return hopelessError{fmt.Errorf(format, args...)} }

// IsHopeless reports whether it takes a person to get past err.
func IsHopeless(err error) bool {
	_, is := errors.AsType[hopelessError](err)
	return is
}

// Keys are the contents of the Secret that a Store names. CA may be empty.
type Keys struct{ Access, Secret, CA string }

// Store is a folder in a bucket.
type Store struct {
	backupapi.Store
	client *minio.Client
}

// Open makes no request.
func Open(location backupapi.Store, keys Keys) (*Store, error) {
	host, plain := strings.CutPrefix(cmp.Or(location.Endpoint, "s3.amazonaws.com"), "http://")
	transport, err := minio.DefaultTransport(!plain)
	if err != nil {
		return nil, err
	}
	if keys.CA != "" {
		transport.TLSClientConfig = &tls.Config{MinVersion: tls.VersionTLS12, RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM([]byte(keys.CA)) {
			return nil, hopeless("ca.crt of Secret %q holds no PEM certificate", location.Secret)
		}
	}
	options := &minio.Options{Secure: !plain, Region: location.Region, Transport: transport, MaxRetries: storeAttempts}
	switch access, secret := strings.TrimSpace(keys.Access), strings.TrimSpace(keys.Secret); {
	case location.Secret == "":
		options.Creds = credentials.NewIAM("")
	case access == "" || secret == "":
		return nil, hopeless("the credentials are missing: Secret %q must have the keys %s and %s", location.Secret, backupapi.EnvAccessKey, backupapi.EnvSecretKey)
	default:
		options.Creds = credentials.NewStaticV4(access, secret, "")
	}
	client, err := minio.New(strings.TrimSuffix(strings.TrimPrefix(host, "https://"), "/"), options)
	if err != nil {
		return nil, hopeless("s3.endpoint: %w", err)
	}
	location.Folder = strings.Trim(path.Join("/", location.Folder), "/")
	return &Store{Store: location, client: client}, nil
}

func (s *Store) key(name string) string { return path.Join(s.Folder, name) }

// prefix ends in a slash, so that a folder does not match those whose names it begins.
func (s *Store) prefix() string { return strings.TrimPrefix(s.Folder+"/", "/") }

// explain gives only the code of a refusal, since some stores repeat the access key in their message.
func (s *Store) explain(err error) error {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	switch {
	case err == nil:
		return nil
	case reply.Code == minio.NoSuchBucket:
		return hopeless("bucket %q does not exist", s.Bucket)
	case reply.StatusCode != http.StatusForbidden && reply.StatusCode != http.StatusUnauthorized:
		return fmt.Errorf("the store failed: %w", err)
	case s.Secret == "":
		return hopeless("the store refuses the credentials of the pod's identity for %s (%s): set s3.credentialsSecret, or grant the service account access", s, reply.Code)
	default:
		return hopeless("the store refuses the credentials in Secret %q for %s (%s)", s.Secret, s, reply.Code)
	}
}

// upload stores a stream of about the given size.
func (s *Store) upload(ctx context.Context, name string, content io.Reader, about int64) error {
	_, err := s.client.PutObject(ctx, s.Bucket, s.key(name), content, -1, minio.PutObjectOptions{
		PartSize: uint64(max(minPartSize, about/plannedParts)), NumThreads: partsInFlight, ConcurrentStreamParts: true,
		// Every store checks an MD5, and a bucket with Object Lock demands one. It is signed, so one digest is enough.
		SendContentMd5: true, DisableContentSha256: true,
	})
	if err != nil { // The library's own abort runs on a context that it has cancelled.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyLimit)
		defer cancel()
		s.abortUploads(ctx, func(open string) bool { return open == name })
	}
	return s.explain(err)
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
	_, err = io.CopyBuffer(to, io.LimitReader(object, limit), make([]byte, 1<<20))
	return err
}

func (s *Store) remove(ctx context.Context, key string) error {
	return s.explain(s.client.RemoveObject(ctx, s.Bucket, key, minio.RemoveObjectOptions{}))
}

// Delete removes the backup in the folder, with what failed attempts have left, and nothing else that is there. The
// manifest goes first, so that half a backup is none.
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
	s.abortUploads(ctx, shardName.MatchString)
	return nil
}

// abortUploads takes rights of its own, and a lifecycle rule can do the same, so a failure does not count.
func (s *Store) abortUploads(ctx context.Context, chosen func(name string) bool) {
	for upload := range s.client.ListIncompleteUploads(ctx, s.Bucket, s.prefix(), false) {
		if name := path.Base(upload.Key); upload.Err == nil && chosen(name) {
			_ = minio.Core{Client: s.client}.AbortMultipartUpload(ctx, s.Bucket, s.key(name), upload.UploadID)
		}
	}
}
