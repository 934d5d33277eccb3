package v1beta2

import (
	"context"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// listTimeout leaves time to answer before the API server gives up on the webhook.
const listTimeout = 3 * time.Second

type validator[T Instance] struct {
	kind   string
	reader client.Reader
}

// ValidateCreate implements admission.Validator.
func (v validator[T]) ValidateCreate(ctx context.Context, instance T) (admission.Warnings, error) {
	instance.Default()
	return v.verdict(ctx, instance, findings{instance.Validate(), instance.Warnings(), instance.ObjectNames()})
}

// ValidateUpdate refuses only what the update itself breaks, so that a stored
// object that breaks a rule can still be changed, repaired and deleted.
func (v validator[T]) ValidateUpdate(ctx context.Context, stored, instance T) (admission.Warnings, error) {
	if instance.GetDeletionTimestamp() != nil {
		return nil, nil
	}
	stored.Default()
	instance.Default()
	known := sets.New[string]()
	for _, err := range stored.Validate() {
		known.Insert(err.Error())
	}
	found := findings{
		errs:     slices.DeleteFunc(instance.Validate(), func(err *field.Error) bool { return known.Has(err.Error()) }),
		warnings: instance.Warnings(),
		names:    without(instance.ObjectNames(), stored.ObjectNames()),
	}
	// The operator would log old warnings each time it sets a finalizer or removes an annotation.
	if instance.GetGeneration() == stored.GetGeneration() {
		found.warnings = without(found.warnings, stored.Warnings())
	}
	return v.verdict(ctx, instance, found)
}

// ValidateDelete implements admission.Validator.
func (validator[T]) ValidateDelete(context.Context, T) (admission.Warnings, error) { return nil, nil }

// findings is what a request brings: errors, warnings and the object names that it newly claims.
type findings struct {
	errs     field.ErrorList
	warnings []string
	names    []ObjectName
}

func (v validator[T]) verdict(ctx context.Context, instance T, found findings) (admission.Warnings, error) {
	if len(found.names) > 0 {
		collisions, err := v.collisions(ctx, instance, sets.New(found.names...))
		if err != nil {
			// The namespace may be one that another operator watches. Reconcilers check ownership anyway.
			found.warnings = append(found.warnings, fmt.Sprintf("%s: not checked against the other resources in the namespace: %v", namePath, err))
		}
		found.errs = append(found.errs, collisions...)
	}
	if len(found.errs) > 0 {
		return found.warnings, apierrors.NewInvalid(GroupVersion.WithKind(v.kind).GroupKind(), instance.GetName(), found.errs)
	}
	return found.warnings, nil
}

// collisions returns an error for each other resource that generates one of the names.
func (v validator[T]) collisions(ctx context.Context, instance T, names sets.Set[ObjectName]) (field.ErrorList, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()

	var p problems
	for kind, list := range map[string]client.ObjectList{
		KindRedis:            &RedisList{},
		KindRedisReplication: &RedisReplicationList{},
		KindRedisSentinel:    &RedisSentinelList{},
		KindRedisCluster:     &RedisClusterList{},
	} {
		if err := v.reader.List(ctx, list, client.InNamespace(instance.GetNamespace())); err != nil {
			return nil, err
		}
		err := meta.EachListItem(list, func(item runtime.Object) error {
			other, ok := item.(Instance)
			if !ok || other.GetDeletionTimestamp() != nil || kind == v.kind && other.GetName() == instance.GetName() {
				return nil
			}
			theirs := other.ObjectNames()
			if i := slices.IndexFunc(theirs, names.Has); i >= 0 {
				p.invalid(namePath, instance.GetName(), "needs %s, which belongs to %s %s; choose another name", theirs[i], kind, other.GetName())
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return p.sorted(), nil
}

func without[T comparable](items, unwanted []T) []T {
	return slices.DeleteFunc(items, sets.New(unwanted...).Has)
}
