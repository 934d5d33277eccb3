package v1beta2

// The instance charts read the running resource, so that upgrading a release of an Opstree chart keeps its image, its
// size and its lack of a password. Under Argo CD or "helm template" they cannot, and list the fields that they have
// guessed in AnnotationChartDefaults. The checks here keep such a guess from changing an adopted instance.

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// The blocks of a spec in which a chart guesses fields.
const (
	BlockServers   = "kubernetesConfig"
	BlockSentinels = "sentinel"
	BlockLeaders   = "redisLeader"
	BlockFollowers = "redisFollower"
	BlockSecurity  = "podSecurityContext"
)

const (
	opstreeImagePrefix = "quay.io/opstree/"
	// opstreeChartRoleSize is the default of each role's replicas in the Opstree chart, which overrode clusterSize.
	opstreeChartRoleSize = 3
)

// ChartDefaults are the paths, below spec, of the fields that a chart has guessed. Each method returns an error if the
// guess for one field differs from what runs, and otherwise nil.
// +kubebuilder:object:generate=false
type ChartDefaults []string

// ChartDefaultsOf returns the fields that the instance's annotation lists, or nil if the instance was not adopted.
func ChartDefaultsOf(instance Instance) ChartDefaults {
	if instance.Common().Adoption == nil {
		return nil
	}
	return strings.Split(instance.GetAnnotations()[AnnotationChartDefaults], ",")
}

// CheckImage refuses to replace an Opstree image.
func (d ChartDefaults) CheckImage(block, running, wanted string) *field.Error {
	if running == wanted || !strings.HasPrefix(running, opstreeImagePrefix) {
		return nil
	}
	return d.refuse(block, "image", fmt.Sprintf("replace the image %s; set image and tag", running))
}

// CheckPassword refuses to give a password to pods that run with none.
func (d ChartDefaults) CheckPassword(block string, runsWithPassword bool, wanted *SecretKey) *field.Error {
	if runsWithPassword || !wanted.IsSet() {
		return nil
	}
	return d.refuse(block, "redisSecret", "add a password that the clients lack; set redisSecret.generate to false or true")
}

// CheckReplicas refuses to resize a role that has the size which the Opstree chart gave it.
func (d ChartDefaults) CheckReplicas(block string, running, wanted int32) *field.Error {
	if running == wanted || running != opstreeChartRoleSize {
		return nil
	}
	return d.refuse(block, "replicas", fmt.Sprintf("go from %d to %d pods; set replicas", running, wanted))
}

// CheckUser refuses to drop runAsUser. OpenShift would then assign another ID than the one that owns the files on the
// volumes.
func (d ChartDefaults) CheckUser(running, wanted *corev1.PodSecurityContext) *field.Error {
	hasUser := func(context *corev1.PodSecurityContext) bool { return context != nil && context.RunAsUser != nil }
	if !hasUser(running) || hasUser(wanted) {
		return nil
	}
	return d.refuse(BlockSecurity, "runAsUser", fmt.Sprintf("stop running as user %d; set runAsUser and fsGroup", *running.RunAsUser))
}

func (d ChartDefaults) refuse(block, name, consequence string) *field.Error {
	if !slices.Contains(d, block+"."+name) {
		return nil
	}
	return field.Forbidden(specPath.Child(block, name),
		"the chart could not read the running instance, and its default would "+consequence+" in the chart's values")
}

// chartDefaults checks an update against the stored spec.
func (p *problems) chartDefaults(stored, instance Instance) {
	guessed := ChartDefaultsOf(instance)
	var errs field.ErrorList
	compare := func(block string, before, after *KubernetesConfig) {
		errs = append(errs, guessed.CheckImage(block, before.Image, after.Image),
			guessed.CheckPassword(block, before.RedisSecret.IsSet(), after.RedisSecret))
	}
	storedSpec, spec := stored.SharedSpec(), instance.SharedSpec()
	compare(BlockServers, &storedSpec.KubernetesConfig, &spec.KubernetesConfig)
	errs = append(errs, guessed.CheckUser(storedSpec.PodSecurityContext, spec.PodSecurityContext))

	switch after := instance.(type) {
	case *RedisReplication:
		before := &stored.(*RedisReplication).Spec
		if before.Sentinel.IsEnabled() && after.Spec.Sentinel.IsEnabled() {
			compare(BlockSentinels, &before.Sentinel.KubernetesConfig, &after.Spec.Sentinel.KubernetesConfig)
		}
	case *RedisCluster:
		before := &stored.(*RedisCluster).Spec
		if before.ClusterSize == after.Spec.ClusterSize {
			errs = append(errs, guessed.CheckReplicas(BlockLeaders, before.Leaders(), after.Spec.Leaders()),
				guessed.CheckReplicas(BlockFollowers, before.Followers(), after.Spec.Followers()))
		}
	}
	p.add(slices.DeleteFunc(errs, func(err *field.Error) bool { return err == nil })...)
}
