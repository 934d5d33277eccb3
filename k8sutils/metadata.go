package k8sutils

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// Annotations that the operator keeps on the objects that it makes.
const (
	// AnnotationRevision fingerprints what a pod must be restarted for.
	AnnotationRevision = "redis.opstreelabs.in/revision"
	// AnnotationRefresh is changed on a pod to make its kubelet mount the newest settings now, not within a minute.
	AnnotationRefresh = "redis.opstreelabs.in/refresh"
	// annotationCopied lists the keys that came from the resource, so that they can be removed from running pods.
	// Its format is "LABEL,LABEL;ANNOTATION,ANNOTATION".
	annotationCopied = "redis.opstreelabs.in/copied"
	// annotationApplied fingerprints the object as it was last applied.
	annotationApplied = "redis.opstreelabs.in/applied"
)

// annotationEvictableVolumes lists the emptyDir volumes that do not keep the cluster autoscaler from draining a node.
const annotationEvictableVolumes = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"

// The values of the redis-role label.
const (
	RolePrimary = "master"
	RoleReplica = "slave"
)

// uncopiedPrefixes start the keys that are never copied from a resource. GitOps tools use some of them to mark their own
// objects, and would prune an object that has a copy. The others are addressed to this operator, or set by Kubernetes.
var uncopiedPrefixes = []string{
	"kubectl.kubernetes.io/last-applied-configuration", "banzaicloud.com/last-applied", "applyset.kubernetes.io/",
	"argocd.argoproj.io/", "kustomize.toolkit.fluxcd.io/", "helm.toolkit.fluxcd.io/", "meta.helm.sh/", "helm.sh/hook",
	"helm.sh/resource-policy", "config.k8s.io/owning-inventory", "kapp.k14s.io/", "objectset.rio.cattle.io/",
	"redis.opstreelabs.in/", "redisreplication.opstreelabs.in/", "redissentinel.opstreelabs.in/",
	"rediscluster.opstreelabs.in/", v1beta2.AnnotationRoleAntiAffinity,
	"statefulset.kubernetes.io/", "apps.kubernetes.io/", "controller-revision-hash",
}

// copyable returns the labels or annotations that may be copied from a resource to its objects, but for the keys in except.
func copyable(from map[string]string, except []string) map[string]string {
	copied := merge(from)
	maps.DeleteFunc(copied, func(key, _ string) bool {
		hasUncopiedPrefix := slices.ContainsFunc(uncopiedPrefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
		return hasUncopiedPrefix || slices.Contains(except, key)
	})
	return copied
}

// merge returns a new map in which later layers win.
func merge(layers ...map[string]string) map[string]string {
	merged := map[string]string{}
	for _, layer := range layers {
		maps.Copy(merged, layer)
	}
	return merged
}

// Selector returns the labels that select the set's pods. They never change.
func (s PodSet) Selector() map[string]string {
	return merge(s.BaseSelector(), ptr.Deref(s.Owner.Common().Adoption, v1beta2.AdoptionStatus{}).Selector)
}

// BaseSelector returns the selector of a new instance.
func (s PodSet) BaseSelector() map[string]string {
	return map[string]string{v1beta2.LabelApp: s.Name, v1beta2.LabelSetupType: string(s.Mode), v1beta2.LabelRole: s.Role}
}

// fixedLabels returns the labels that some selector relies on, which those of the user cannot override.
func fixedLabels(s PodSet) map[string]string { return merge(s.InstanceSelector(), s.Selector()) }

func copiedLabels(s PodSet) map[string]string {
	return copyable(s.Owner.GetLabels(), v1beta2.ReservedLabels())
}

func copiedAnnotations(s PodSet) map[string]string {
	return copyable(s.Owner.GetAnnotations(), s.KubernetesConfig.IgnoreAnnotations)
}

func objectLabels(s PodSet) map[string]string { return merge(copiedLabels(s), fixedLabels(s)) }

// ownerAnnotations returns the annotations that say which instance an object belongs to.
func ownerAnnotations(s PodSet) map[string]string {
	return map[string]string{v1beta2.AnnotationManaged: "true", v1beta2.AnnotationInstance: s.Owner.GetName()}
}

func objectAnnotations(s PodSet) map[string]string {
	return merge(copiedAnnotations(s), ownerAnnotations(s))
}

func objectMeta(s PodSet, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: name, Namespace: s.Owner.GetNamespace(), Labels: objectLabels(s), Annotations: objectAnnotations(s),
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(s.Owner, v1beta2.GroupVersion.WithKind(s.OwnerKind))},
	}
}

// CopyMetadata gives a pod, or a pod template, the resource's present labels and annotations, and takes away those
// that the resource no longer has. It also sets the operator's own annotations that take effect on a running pod.
func (s PodSet) CopyMetadata(pod *metav1.ObjectMeta) {
	labels := copiedLabels(s)
	annotations := copiedAnnotations(s)
	oldLabels, oldAnnotations, _ := strings.Cut(pod.Annotations[annotationCopied], ";")
	pod.Labels = merge(copyWithout(pod.Labels, oldLabels), labels, fixedLabels(s))
	pod.Annotations = merge(copyWithout(pod.Annotations, oldAnnotations+","+annotationCopied), annotations, ownerAnnotations(s))
	if len(labels)+len(annotations) > 0 {
		pod.Annotations[annotationCopied] = joinKeys(labels) + ";" + joinKeys(annotations)
	}
	// The data's emptyDir is not listed, because it may hold the only copy.
	addToList(pod.Annotations, annotationEvictableVolumes, v1beta2.VolumeAgent, v1beta2.VolumeConfig)
}

// copyWithout returns a copy of a map without the comma-separated keys.
func copyWithout(from map[string]string, keys string) map[string]string {
	kept := merge(from)
	for key := range strings.SplitSeq(keys, ",") {
		delete(kept, key)
	}
	return kept
}

func joinKeys(of map[string]string) string { return strings.Join(slices.Sorted(maps.Keys(of)), ",") }

// Outdated reports whether a pod must be restarted to match the template, or because of "kubectl rollout restart".
func Outdated(pod *corev1.Pod, template *corev1.PodTemplateSpec) bool {
	return slices.ContainsFunc([]string{AnnotationRevision, AnnotationRestore, "kubectl.kubernetes.io/restartedAt"}, func(key string) bool {
		wanted, set := template.Annotations[key]
		return set && pod.Annotations[key] != wanted
	})
}

// InstanceSelector returns labels that select all pods of the resource that are of this set's mode.
func (s PodSet) InstanceSelector() map[string]string {
	if !s.IsCluster() {
		return s.Selector()
	}
	return map[string]string{v1beta2.LabelCluster: s.Owner.GetName(), v1beta2.LabelSetupType: s.Selector()[v1beta2.LabelSetupType]}
}
