package k8sutils

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// FieldManager is the operator's name in managedFields and events.
const FieldManager = "redis-operator"

// comparison is Kubernetes' semantic equality, except that a number or time which is zero in the desired object matches
// whatever the API server has filled in.
var comparison = func() conversion.Equalities {
	equalities := equality.Semantic.Copy()
	utilruntime.Must(equalities.AddFuncs(
		func(desired, live int32) bool { return desired == 0 || desired == live },
		func(desired, live int64) bool { return desired == 0 || desired == live },
		func(desired, live metav1.Time) bool { return desired.IsZero() || desired.Equal(&live) },
		bytes.Equal, // Otherwise a value would match a longer one that starts with it.
	))
	return equalities
}()

// Apply makes live, which is nil if the object does not exist, match desired, and reports whether that took a write.
// Fields that others have added stay, and cost no write.
func Apply(ctx context.Context, writer client.Writer, desired, live client.Object) (bool, error) {
	kind := desired.GetObjectKind().GroupVersionKind()
	// A changed fingerprint shows that we have dropped a field. The comparison shows that someone else has changed one.
	desired.SetAnnotations(merge(desired.GetAnnotations(), map[string]string{annotationApplied: fingerprint(desired)}))
	if live != nil {
		live = live.DeepCopyObject().(client.Object)
		live.GetObjectKind().SetGroupVersionKind(kind)
		if comparison.DeepDerivative(desired, live) {
			return false, nil
		}
	}
	err := writer.Patch(ctx, desired, client.RawPatch(types.ApplyPatchType, mustJSON(desired)), client.FieldOwner(FieldManager), client.ForceOwnership)
	if err != nil {
		return false, fmt.Errorf("applying %s %s: %w", kind.Kind, desired.GetName(), err)
	}
	return true, nil
}

// fingerprint hashes an object. The hash of an agent's Secret does not help to guess its password, because it also covers
// the random internal credentials. A connection Secret has none, so only its keys count.
func fingerprint(object client.Object) string {
	if secret, isSecret := object.(*corev1.Secret); isSecret && secret.Type == SecretTypeConnection {
		keysOnly := secret.DeepCopy()
		for key := range keysOnly.Data {
			keysOnly.Data[key] = nil
		}
		object = keysOnly
	}
	return agentapi.Hash(mustJSON(object))
}

// WasApplied reports whether this operator wrote the object.
func WasApplied(object client.Object) bool { return object.GetAnnotations()[annotationApplied] != "" }

// mustJSON encodes one of our own or Kubernetes' types, which cannot fail.
func mustJSON[T any](value T) []byte {
	content, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return content
}
