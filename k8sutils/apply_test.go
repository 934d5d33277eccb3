package k8sutils_test

import (
	"context"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/k8sutils"
)

// acceptingWriter takes every patch as it is.
type acceptingWriter struct{ client.Writer }

func (acceptingWriter) Patch(context.Context, client.Object, client.Patch, ...client.PatchOption) error {
	return nil
}

func TestAConnectionSecretIsWrittenWheneverAValueDiffers(t *testing.T) {
	secretWith := func(password string) *corev1.Secret {
		return &corev1.Secret{Type: k8sutils.SecretTypeConnection, Data: map[string][]byte{k8sutils.KeyPassword: []byte(password)}}
	}
	live := secretWith("secret1")
	if _, err := k8sutils.Apply(t.Context(), acceptingWriter{}, live, nil); err != nil {
		t.Fatal(err)
	}
	for password, want := range map[string]bool{"secret1": false, "secret2": true, "secret": true, "secret12": true} {
		if written, err := k8sutils.Apply(t.Context(), acceptingWriter{}, secretWith(password), live); written != want || err != nil {
			t.Errorf("%s: got %v, %v", password, written, err)
		}
	}
}
