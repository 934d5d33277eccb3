package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// instanceKinds has the kinds that hold data first.
var instanceKinds = []string{v1beta2.KindRedisReplication, v1beta2.KindRedisCluster, v1beta2.KindRedis, v1beta2.KindRedisSentinel}

// instance is a defaulted resource, with the sets of pods that it asks for.
type instance struct {
	v1beta2.Instance
	sets []k8sutils.PodSet
}

func describe(resource v1beta2.Instance) instance {
	resource.Default()
	return instance{Instance: resource, sets: k8sutils.Describe(resource, k8sutils.Platform{})}
}

func (in instance) kind() string { return k8sutils.KindOf(in.Instance) }

func (in instance) String() string { return strings.ToLower(in.kind()) + "/" + in.GetName() }

func (in instance) holdsData() bool { return in.kind() != v1beta2.KindRedisSentinel }

// monitoredName returns the name of the replication that a RedisSentinel monitors, and "" for any other kind.
func (in instance) monitoredName() string {
	if sentinel, ok := in.Instance.(*v1beta2.RedisSentinel); ok && sentinel.Spec.RedisSentinelConfig != nil {
		return sentinel.Spec.RedisSentinelConfig.RedisReplicationName
	}
	return ""
}

// find connects, and reads the instance that NAME or KIND/NAME stands for.
func (p *plugin) find(ctx context.Context, reference string) (instance, error) {
	if err := p.connect(); err != nil {
		return instance{}, err
	}
	word, name, qualified := strings.Cut(reference, "/")
	if !qualified {
		return p.findByName(ctx, reference)
	}
	kind, err := p.kindOf(word)
	if err != nil {
		return instance{}, err
	}
	return p.get(ctx, kind, name)
}

// anyKindOf returns the operator's kind that a word names, or "". It takes every spelling that kubectl does.
func (p *plugin) anyKindOf(word string) (string, error) {
	resource := schema.ParseGroupResource(strings.ToLower(word))
	resource.Group = cmp.Or(resource.Group, v1beta2.GroupVersion.Group)
	found, err := p.client.RESTMapper().KindFor(resource.WithVersion(""))
	if err != nil && !meta.IsNoMatchError(err) {
		return "", err
	}
	if found.Group != v1beta2.GroupVersion.Group {
		return "", nil
	}
	return found.Kind, nil
}

// kindOf returns the kind of instance that a word names.
func (p *plugin) kindOf(word string) (string, error) {
	kind, err := p.anyKindOf(word)
	if err == nil && !slices.Contains(instanceKinds, kind) {
		return "", fmt.Errorf("%q names none of the kinds %s in this cluster", word, strings.Join(instanceKinds, ", "))
	}
	return kind, err
}

// findByName looks for the name among all kinds. It prefers those that hold data, since a RedisSentinel often has the
// name of its replication.
func (p *plugin) findByName(ctx context.Context, name string) (instance, error) {
	var found []instance
	var refusal error
	for _, kind := range instanceKinds {
		if kind == v1beta2.KindRedisSentinel && len(found) > 0 {
			break
		}
		in, err := p.get(ctx, kind, name)
		switch {
		case err == nil:
			found = append(found, in)
		case apierrors.IsForbidden(err):
			refusal = cmp.Or(refusal, err)
		case meta.IsNoMatchError(err):
			return instance{}, fmt.Errorf("the operator's CRDs are not installed in this cluster: %w", err)
		case !apierrors.IsNotFound(err):
			return instance{}, err
		}
	}
	switch len(found) {
	case 0:
		return instance{}, cmp.Or(refusal, fmt.Errorf("namespace %s has no Redis instance named %q", p.namespace, name))
	case 1:
		return found[0], nil
	default:
		return instance{}, fmt.Errorf("%q is ambiguous: write %s or %s", name, found[0], found[1])
	}
}

func (p *plugin) get(ctx context.Context, kind, name string) (instance, error) {
	object, err := p.client.Scheme().New(v1beta2.GroupVersion.WithKind(kind))
	if err != nil {
		return instance{}, err
	}
	resource := object.(v1beta2.Instance)
	if err := p.client.Get(ctx, client.ObjectKey{Name: name}, resource); err != nil {
		return instance{}, err
	}
	return describe(resource), nil
}

// listInstances makes one request for each kind, and returns the instances in the order of instanceKinds. With an error,
// it still returns those of the kinds that it could list.
func listInstances(ctx context.Context, reader client.Client) ([]instance, error) {
	var instances []instance
	var failure error
	for _, kind := range instanceKinds {
		resources, err := listKind(ctx, reader, v1beta2.GroupVersion.WithKind(kind))
		if meta.IsNoMatchError(err) {
			return instances, fmt.Errorf("the operator's CRDs are not installed in this cluster: %w", err)
		}
		failure = cmp.Or(failure, err)
		for _, resource := range resources {
			instances = append(instances, describe(resource.(v1beta2.Instance)))
		}
	}
	return instances, failure
}

// listKind returns typed objects.
func listKind(ctx context.Context, reader client.Client, kind schema.GroupVersionKind, options ...client.ListOption) (objects []client.Object, err error) {
	list, err := reader.Scheme().New(kind.GroupVersion().WithKind(kind.Kind + "List"))
	if err != nil {
		return nil, err
	}
	if err := reader.List(ctx, list.(client.ObjectList), options...); err != nil {
		return nil, err
	}
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, item.(client.Object))
		return nil
	})
	return objects, err
}

// reread reads the instance again. One that has been deleted and created under the same name counts as not found.
func (p *plugin) reread(ctx context.Context, in instance) (instance, error) {
	now, err := p.get(ctx, in.kind(), in.GetName())
	if err == nil && now.GetUID() != in.GetUID() {
		err = apierrors.NewNotFound(schema.GroupResource{Resource: strings.ToLower(in.kind())}, in.GetName())
	}
	return now, err
}

// primaries lists the pods that the status names as primaries.
func (in instance) primaries() (pods []string) {
	switch resource := in.Instance.(type) {
	case *v1beta2.Redis:
		pods = names(in.wantedPods())
	case *v1beta2.RedisReplication:
		pods = []string{resource.Status.MasterNode}
	case *v1beta2.RedisCluster:
		for _, shard := range resource.Status.Shards {
			pods = append(pods, shard.Primary)
		}
	}
	return slices.DeleteFunc(pods, func(pod string) bool { return pod == "" })
}

// conditions returns none while they describe an earlier spec.
func (in instance) conditions() conditions {
	if status := in.Common(); status.ObservedGeneration == in.GetGeneration() {
		return status.Conditions
	}
	return nil
}

type conditions []metav1.Condition

func (c conditions) ready() bool { return meta.IsStatusConditionTrue(c, v1beta2.ConditionReady) }

// readyCondition returns nil if there is none.
func (c conditions) readyCondition() *metav1.Condition {
	return meta.FindStatusCondition(c, v1beta2.ConditionReady)
}

// summary says why the resource is Ready, or what it waits for.
func (c conditions) summary() string {
	if ready := c.readyCondition(); ready != nil {
		return ready.Reason + ": " + ready.Message
	}
	return "The operator has not reported on this spec yet"
}

// stall returns an error if the operator cannot go on without a person.
func (c conditions) stall() error {
	if stalled := meta.FindStatusCondition(c, v1beta2.ConditionStalled); stalled != nil && stalled.Status == metav1.ConditionTrue {
		return fmt.Errorf("%w: %s: %s", errStalled, stalled.Reason, stalled.Message)
	}
	return nil
}

// blocked returns an error if the operator will not act on a request.
func (in instance) blocked() error {
	if in.Paused() {
		return fmt.Errorf("%w: %s is paused by its skip-reconcile annotation", errStalled, in)
	}
	return in.conditions().stall()
}
