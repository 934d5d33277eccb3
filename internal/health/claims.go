package health

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
)

// claimDeletionGracePeriod leaves time to delete a claim and then its pod, which is how a volume is replaced.
const claimDeletionGracePeriod = 5 * time.Second

// TerminatingClaims stalls while a pod runs on a claim that has been deleted. Kubernetes keeps such a claim only until the
// pod stops, and the deletion cannot be taken back.
func TerminatingClaims(snapshot inventory.Snapshot) (report status.Report) {
	for _, pod := range snapshot.DataPods() {
		claim := terminatingClaim(pod)
		if claim == nil || !pod.Exists() || pod.IsTerminating() {
			continue
		}
		if isBeingReplaced := slices.Contains(pod.OutdatedClaims(), claim); isBeingReplaced {
			continue
		}
		if left := claimDeletionGracePeriod - time.Since(claim.DeletionTimestamp.Time); left > 0 {
			report.RequeueIn(left)
			continue
		}
		report.NotReady(status.Stalled(v1beta2.ReasonVolumeTerminating, "PersistentVolumeClaim %s is Terminating, so %s loses that volume when it "+
			"next stops. Make sure that a replica or a backup has the data, then delete the pod to give it a new volume.", claim.Name, pod.Name))
	}
	return report
}

// terminatingClaim returns one of the pod's claims that is being deleted, or nil.
func terminatingClaim(pod inventory.Pod) *corev1.PersistentVolumeClaim {
	for i := range pod.Workload.Claims {
		claim := &pod.Workload.Claims[i]
		if claim.DeletionTimestamp != nil && (claim == pod.Claim || claim.Name == v1beta2.VolumeNodeConf+"-"+pod.Name) {
			return claim
		}
	}
	return nil
}
