package k8sutils

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// AnnotationBackup holds the name of the RedisBackup that a pod works for.
const AnnotationBackup = "redis.opstreelabs.in/backup"

// AnnotationDataset holds the source's status.dataset at the time when a backup's Job was made.
const AnnotationDataset = "redis.opstreelabs.in/dataset"

// annotationNativeSidecar has Istio start its proxy before a pod's containers, and stop it after them.
const annotationNativeSidecar = "sidecar.istio.io/nativeSidecar"

// harmlessAnnotations can only opt a pod out of a sidecar or an eviction.
var harmlessAnnotations = map[string]string{
	"sidecar.istio.io/inject":                        "false",
	"linkerd.io/inject":                              "disabled",
	"kuma.io/sidecar-injection":                      "disabled",
	"consul.hashicorp.com/connect-inject":            "false",
	"cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
	"karpenter.sh/do-not-disrupt":                    "true",
}

// backupPodAnnotations returns those of the backup's annotations that are harmless, or that the instance has too. Any
// other could give the pod a cloud role, a network or injected secrets that the instance's owner has not chosen.
func backupPodAnnotations(s PodSet, backup *v1beta2.RedisBackup) map[string]string {
	var ofInstance map[string]string
	if s.Owner != nil {
		ofInstance = s.Owner.GetAnnotations()
	}
	annotations := map[string]string{
		AnnotationBackup: backup.Name,
		// A classic sidecar would keep the pod of a failed attempt running, so that the Job neither retries nor fails.
		annotationNativeSidecar: cmp.Or(ofInstance[annotationNativeSidecar], "true"),
	}
	requested := UserAnnotations(backup)
	for _, allowed := range []map[string]string{harmlessAnnotations, ofInstance} {
		for key, value := range allowed {
			if wanted, isSet := requested[key]; isSet && wanted == value {
				annotations[key] = value
			}
		}
	}
	return annotations
}

// UserAnnotations returns those of a resource's annotations that may be copied to what is made from it.
func UserAnnotations(resource metav1.Object) map[string]string {
	return copyable(resource.GetAnnotations(), nil)
}
