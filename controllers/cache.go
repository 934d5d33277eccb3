package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Indexes of the cache.
const (
	// indexApp finds pods and claims by the name of their StatefulSet.
	indexApp = "app"
	// indexOwner finds generated objects by the UID of their resource.
	indexOwner = "owner"
	// indexReferences finds resources by the "Kind/name" of what they read.
	indexReferences = "references"
)

const (
	kindSecret      = "Secret"
	kindConfigMap   = "ConfigMap"
	kindReplication = v1beta2.KindRedisReplication
)

// CacheOptions keep the operator's memory independent of what else runs in the cluster: it holds only the objects of
// Redis instances, and of Secrets and ConfigMaps only the names.
func CacheOptions(namespaces []string) cache.Options {
	hasSetupType, _ := labels.NewRequirement(v1beta2.LabelSetupType, selection.Exists, nil)
	ours := cache.ByObject{Label: labels.NewSelector().Add(*hasSetupType)}
	options := cache.Options{
		DefaultTransform: slim,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}: ours, &corev1.Service{}: ours, &corev1.PersistentVolumeClaim{}: ours, &appsv1.StatefulSet{}: ours,
			&batchv1.Job{}: ours,
		},
	}
	if len(namespaces) > 0 {
		options.DefaultNamespaces = map[string]cache.Config{}
		for _, namespace := range namespaces {
			options.DefaultNamespaces[namespace] = cache.Config{}
		}
	}
	return options
}

// slim drops what no pass reads.
func slim(cached any) (any, error) {
	switch object := cached.(type) {
	case *metav1.PartialObjectMetadata:
		// kubectl keeps a whole copy of a Secret in an annotation.
		object.Labels, object.Annotations, object.ManagedFields = nil, nil, nil
	case *corev1.Pod:
		object.ManagedFields, object.Spec = nil, corev1.PodSpec{NodeName: object.Spec.NodeName}
	case client.Object:
		object.SetManagedFields(nil)
	}
	return cached, nil
}

func metadataOf(kind string) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: kind}}
}

func appOf(object client.Object) []string { return []string{object.GetLabels()[v1beta2.LabelApp]} }

func ownerOf(object client.Object) []string {
	if owner := metav1.GetControllerOf(object); owner != nil && owner.APIVersion == v1beta2.GroupVersion.String() {
		return []string{string(owner.UID)}
	}
	return nil
}

func reference(kind, name string) string { return kind + "/" + name }

func referencesOf(object client.Object) []string {
	var references []string
	add := func(kind, name string) {
		if name != "" {
			references = append(references, reference(kind, name))
		}
	}
	instance := clone(object).(v1beta2.Instance)
	instance.Default() // It names a generated Secret.
	if source := replicaOf(instance); source != nil {
		add(kindSecret, ptr.Deref(source.PasswordSecret, v1beta2.SecretKey{}).Name)
		add(kindSecret, ptr.Deref(source.TLS, v1beta2.ReplicaOfTLS{}).SecretName)
	}
	for _, set := range k8sutils.Describe(instance, k8sutils.Platform{}) {
		for _, name := range set.ConfigMapNames() {
			add(kindConfigMap, name)
		}
		add(kindSecret, v1beta2.AgentSecretName(set.Name))
		if password := set.KubernetesConfig.RedisSecret; password.IsSet() {
			add(kindSecret, password.Name)
		}
		if set.TLS != nil {
			add(kindSecret, set.TLS.Secret.SecretName)
		}
		if set.ACL.FromSecret() {
			add(kindSecret, set.ACL.Secret.SecretName)
		}
		if set.Watch != nil && !set.Embedded {
			add(kindReplication, set.Watch.Replication)
			add(kindSecret, v1beta2.AgentSecretName(set.Watch.Replication))
		}
	}
	return references
}
