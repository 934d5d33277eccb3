package controllers

import (
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// CacheOptions keep the operator's memory independent of what else runs in the cluster: it holds only the objects of
// Redis instances, of Secrets and ConfigMaps only the names, and of nodes only the zone and the state.
func CacheOptions(namespaces []string) cache.Options {
	hasSetupType, _ := labels.NewRequirement(v1beta2.LabelSetupType, selection.Exists, nil)
	ours := cache.ByObject{Label: labels.NewSelector().Add(*hasSetupType)}
	options := cache.Options{
		DefaultTransform: slim,
		ByObject: map[client.Object]cache.ByObject{
			&corev1.Pod{}: ours, &corev1.Service{}: ours, &corev1.PersistentVolumeClaim{}: ours, &appsv1.StatefulSet{}: ours,
			&batchv1.Job{}: ours, &networkingv1.NetworkPolicy{}: ours,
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

// slim drops what no reconcile reads.
func slim(cached any) (any, error) {
	switch object := cached.(type) {
	case *metav1.PartialObjectMetadata:
		// kubectl keeps a whole copy of a Secret in an annotation.
		object.Labels, object.Annotations, object.ManagedFields = nil, nil, nil
	case *corev1.Pod:
		object.ManagedFields, object.Spec = nil, slimPodSpec(object.Spec)
		slimContainerStatuses(object.Status.InitContainerStatuses)
		slimContainerStatuses(object.Status.ContainerStatuses)
	case *corev1.Node:
		return inventory.SlimNode(object), nil
	case client.Object:
		object.SetManagedFields(nil)
	}
	return cached, nil
}

// slimPodSpec keeps a pod's node, its containers' names and images, and what shows how its server can be reached and
// how much memory it has.
func slimPodSpec(spec corev1.PodSpec) corev1.PodSpec {
	kept := k8sutils.MemoryLimitSpec(&spec)
	server := kept.Containers[0]
	kept.NodeName, kept.Containers = spec.NodeName, make([]corev1.Container, len(spec.Containers))
	kept.Volumes = k8sutils.TellingVolumes(&spec)
	copy(kept.Containers, k8sutils.AccessContainers(spec))
	for i, container := range spec.Containers {
		kept.Containers[i].Name, kept.Containers[i].Image = container.Name, container.Image
		if container.Name == server.Name {
			kept.Containers[i].Env, kept.Containers[i].Resources = server.Env, server.Resources
		}
	}
	return kept
}

// slimContainerStatuses keeps the containers' states and limits.
func slimContainerStatuses(statuses []corev1.ContainerStatus) {
	for i := range statuses {
		container := &statuses[i]
		container.Image, container.ImageID, container.ContainerID = "", "", ""
		container.VolumeMounts, container.User, container.AllocatedResources = nil, nil, nil
		if container.Resources != nil {
			container.Resources.Requests = nil
		}
	}
}

func appOf(object client.Object) []string { return []string{object.GetLabels()[v1beta2.LabelApp]} }

func ownerOf(object client.Object) []string {
	if owner := metav1.GetControllerOf(object); owner != nil && owner.APIVersion == v1beta2.GroupVersion.String() {
		return []string{string(owner.UID)}
	}
	return nil
}

func budgetOwnerOf(budget client.Object) []string {
	if owner := ownerOf(budget); owner != nil {
		return owner
	}
	return []string{inventory.NoOwner}
}

// referencesOf lists the objects that an instance reads, so that a change of one starts its reconcile.
func referencesOf(object client.Object) []string {
	var references []string
	add := func(kind, name string) {
		if name != "" {
			references = append(references, inventory.Reference(kind, name))
		}
	}
	instance := status.Clone(object).(v1beta2.Instance)
	instance.Default() // It names a generated Secret.
	for _, set := range k8sutils.Describe(instance, k8sutils.Platform{}) {
		if source := set.ReplicaOf; source != nil {
			add(inventory.KindSecret, ptr.Deref(source.PasswordSecret, v1beta2.SecretKey{}).Name)
			add(inventory.KindSecret, ptr.Deref(source.TLS, v1beta2.ReplicaOfTLS{}).SecretName)
		}
		for _, name := range set.ConfigMapNames() {
			add(inventory.KindConfigMap, name)
		}
		add(inventory.KindSecret, v1beta2.AgentSecretName(set.Name))
		add(inventory.KindSecret, k8sutils.SecretCopyName(set.Name))
		if variable := set.PasswordVariable(); variable != nil && variable.ValueFrom != nil {
			add(inventory.KindSecret, ptr.Deref(variable.ValueFrom.SecretKeyRef, corev1.SecretKeySelector{}).Name)
		}
		if password := set.KubernetesConfig.RedisSecret; password.IsSet() {
			add(inventory.KindSecret, password.Name)
		}
		if set.TLS != nil {
			add(inventory.KindSecret, set.TLS.Secret.SecretName)
		}
		if set.Issuer != "" {
			add(inventory.KindSecret, v1beta2.GeneratedCASecretName(set.Issuer))
		}
		add(inventory.KindSecret, set.ConnectionSecretName())
		if set.ACL.FromSecret() {
			add(inventory.KindSecret, set.ACL.Secret.SecretName)
		}
		if set.Monitor != nil && !set.Embedded {
			add(v1beta2.KindRedisReplication, set.Monitor.Replication)
			add(inventory.KindSecret, v1beta2.AgentSecretName(set.Monitor.Replication))
		}
	}
	return references
}
