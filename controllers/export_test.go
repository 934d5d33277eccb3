package controllers

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/desired"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Designer runs the part of a reconcile that turns a spec into objects, and writes nothing.
type Designer struct {
	operator *operator
	cache    *instanceCache
}

func NewDesigner(mgr ctrl.Manager) Designer {
	return Designer{&operator{client: mgr.GetClient(), uncached: mgr.GetAPIReader()}, newInstanceCache("")}
}

// Design returns the objects of a new resource, and whether it would get the finalizer.
func (d Designer) Design(ctx context.Context, resource v1beta2.Instance) ([]client.Object, bool, error) {
	s := d.operator.newScope(instanceKey{k8sutils.KindOf(resource), client.ObjectKeyFromObject(resource)}, resource, d.cache)
	snapshot, err := loadForDesign(ctx, s)
	if err != nil {
		return nil, false, err
	}
	for _, w := range snapshot.Workloads {
		w.Current = &agentapi.Settings{Password: []byte("any")} // So that no credentials are made.
	}
	wanted, _, err := desired.Resolve(ctx, s.reader, snapshot)
	if err != nil {
		return nil, false, err
	}
	objects, _, err := wanted.Objects(ctx, s.reader, snapshot, nil, nil)
	return objects, deletesClaims(s), err
}

func loadForDesign(ctx context.Context, s scope) (inventory.Snapshot, error) {
	snapshot, err := s.reader.Snapshot(ctx, s.resource.Draft())
	if err != nil {
		return snapshot, err
	}
	switch draft := s.resource.Draft().(type) {
	case *v1beta2.RedisReplication:
		return replicationKind{}.loadRelated(ctx, s.reader, draft, snapshot)
	case *v1beta2.RedisSentinel:
		return sentinelKind{}.loadRelated(ctx, s.reader, draft, snapshot)
	default:
		return snapshot, nil
	}
}
