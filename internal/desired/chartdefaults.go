package desired

import (
	"cmp"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// refuseChartDefault names a field that a chart has guessed, and that would change what an adopted instance runs with.
// Admission refuses the same by the stored spec, but no webhook need have run.
func refuseChartDefault(w *inventory.Workload) *status.Problem {
	if w.Live == nil {
		return nil
	}
	guessed, block := v1beta2.ChartDefaultsOf(w.Owner), v1beta2.BlockServers
	if w.Embedded {
		block = v1beta2.BlockSentinels
	}
	err := cmp.Or(
		guessed.CheckPassword(block, runsWithPassword(w), w.KubernetesConfig.RedisSecret),
		guessed.CheckImage(block, w.Live.Spec.Template.Spec.Containers[0].Image, w.KubernetesConfig.Image),
	)
	if w.HasAgentlessTemplate() && !w.Embedded {
		err = cmp.Or(err, guessed.CheckUser(w.Live.Spec.Template.Spec.SecurityContext, w.PodSecurityContext))
	}
	// Once the StatefulSet is this operator's, another size is a change of clusterSize.
	if w.IsCluster() && w.HasAgentlessTemplate() {
		roleBlocks := map[string]string{k8sutils.RoleLeader: v1beta2.BlockLeaders, k8sutils.RoleFollower: v1beta2.BlockFollowers}
		err = cmp.Or(err, guessed.CheckReplicas(roleBlocks[w.Role], w.LiveSize(), w.Replicas))
	}
	if err == nil {
		return nil
	}
	return status.Stalled(v1beta2.ReasonInvalidSpec, "%v", err)
}

// runsWithPassword reports whether the running servers have a password. For pods with no agent it reads the template,
// because their settings may have been made from the new spec.
func runsWithPassword(w *inventory.Workload) bool {
	if w.HasAgentlessTemplate() {
		return k8sutils.SetsPasswordVariable(w.Live.Spec.Template.Spec.Containers[0])
	}
	return w.Current == nil || len(w.Current.Password) > 0
}
