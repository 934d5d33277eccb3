package controllers

import (
	"context"
	"crypto/tls"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// memory is what one pass leaves for the next. It only saves time and requests: an operator that has just started,
// and has none, decides the same.
type memory struct {
	uid types.UID
	// written is the resource as we last wrote it, until the cache has caught up.
	written v1beta2.Instance
	// fetched holds the Secrets and ConfigMaps that the last pass read, by "Kind/name".
	fetched map[string]client.Object
	// silentSince says since when each silent pod has given no answer.
	silentSince map[string]time.Time
	// parkedSince says the same of parked pods that have no agent to keep the time.
	parkedSince map[string]time.Time
	// restarted holds the UID of each pod that was deleted, until the cache shows that.
	restarted map[string]types.UID
	// changes holds why and since when each shard's primary is changing.
	changes map[string]primaryChange
	// lastTLS is how each set's pods were last reached.
	lastTLS map[string]*tls.Config
	// sentinelsSought means there are no embedded Sentinels that the cache cannot see.
	sentinelsSought bool
	// lastFailure is the failed action that was logged last.
	lastFailure string
	// lagReported is when an import's lag was last written to the status.
	lagReported time.Time
	// podMonitor is why the PodMonitor could not be written or deleted.
	podMonitor podMonitorSetback
}

func newMemory(uid types.UID) *memory {
	return &memory{
		uid: uid, fetched: map[string]client.Object{}, silentSince: map[string]time.Time{}, parkedSince: map[string]time.Time{},
		restarted: map[string]types.UID{}, changes: map[string]primaryChange{}, lastTLS: map[string]*tls.Config{},
	}
}

func atLeastAsNew(a, b metav1.Object) bool {
	order, err := resourceversion.CompareResourceVersion(a.GetResourceVersion(), b.GetResourceVersion())
	return err == nil && order >= 0
}

// secret returns a Secret of the namespace, or nil if there is none.
func (p *pass) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	return fetch(ctx, p, kindSecret, name, &corev1.Secret{})
}

func (p *pass) configMap(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	return fetch(ctx, p, kindConfigMap, name, &corev1.ConfigMap{})
}

// fetch reads an object from the API server only when the cached metadata shows a version that it has not read yet.
func fetch[T client.Object](ctx context.Context, p *pass, kind, name string, into T) (none T, err error) {
	key, id := p.keyOf(name), reference(kind, name)
	p.used[id] = true
	metadata := metadataOf(kind)
	if err := p.client.Get(ctx, key, metadata); err != nil {
		return none, client.IgnoreNotFound(err)
	}
	if known, ok := p.memory.fetched[id].(T); ok && atLeastAsNew(known, metadata) {
		return known, nil
	}
	if err := p.uncached.Get(ctx, key, into); apierrors.IsNotFound(err) {
		return none, nil
	} else if err != nil {
		return none, err
	}
	p.memorize(kind, into)
	return into, nil
}

func (p *pass) memorize(kind string, object client.Object) {
	object.SetManagedFields(nil)
	p.memory.fetched[reference(kind, object.GetName())] = object
}

func (p *pass) forgetUnused() {
	maps.DeleteFunc(p.memory.fetched, func(id string, _ client.Object) bool { return !p.used[id] })
}
