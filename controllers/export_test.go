package controllers

import (
	"context"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Designer runs the part of a pass that turns a spec into objects, and writes nothing.
type Designer struct {
	operator *operator
	memory   *memory
}

func NewDesigner(mgr ctrl.Manager) Designer {
	return Designer{&operator{client: mgr.GetClient(), uncached: mgr.GetAPIReader()}, newMemory("")}
}

// Design returns the objects of a new resource, and whether it would get the finalizer.
func (d Designer) Design(ctx context.Context, resource v1beta2.Instance) ([]client.Object, bool, error) {
	p := d.operator.newPass(instanceKey{k8sutils.KindOf(resource), client.ObjectKeyFromObject(resource)}, resource, d.memory)
	for _, set := range k8sutils.Describe(p.instance, p.platform) {
		w, err := p.load(ctx, set)
		if err != nil {
			return nil, false, err
		}
		w.stored = &agentapi.Settings{Password: []byte("any")} // So that no credentials are made.
		p.workloads = append(p.workloads, w)
	}
	if err := p.design(ctx); err != nil {
		return nil, false, err
	}
	objects, err := p.desiredObjects(ctx)
	return objects, p.deletesClaims(), err
}
