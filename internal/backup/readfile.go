package backup

import (
	"bytes"
	"context"
	"errors"

	"github.com/minio/minio-go/v7"
)

// unreadableError is about a file that is there, and is corrupt, of a later format, or in cold storage.
type unreadableError struct{ error }

func (e unreadableError) Unwrap() error { return e.error }

func isUnreadable(err error) bool {
	_, is := errors.AsType[unreadableError](err)
	return is
}

// readFile downloads and parses a manifest or an index. The error of parse continues a sentence that names the file.
func readFile[T any](ctx context.Context, folder *Store, name string, parse func([]byte) (T, error)) (parsed T, err error) {
	var content bytes.Buffer
	switch err := folder.download(ctx, name, &content, maxManifestBytes); {
	case isMissing(err):
		return parsed, err
	case isInColdStorage(err):
		return parsed, unreadableError{permanent("the %s in %s is in cold storage", name, folder)}
	case err != nil:
		return parsed, folder.explain(err)
	}
	if parsed, err = parse(content.Bytes()); err != nil {
		return parsed, unreadableError{permanent("the %s in %s %w", name, folder, err)}
	}
	return parsed, nil
}

// isInColdStorage reports whether a lifecycle rule has moved the object to a class such as Glacier.
func isInColdStorage(err error) bool {
	reply, _ := errors.AsType[minio.ErrorResponse](err)
	return reply.Code == "InvalidObjectState"
}
