package controllers_test

import (
	"fmt"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func claimOf(size string) string {
	return "volumeClaimTemplate: {spec: {resources: {requests: {storage: " + size + "}}}}"
}

// bindClaim makes a pod's data claim, as the StatefulSet controller and a provisioner would.
func (s *space) bindClaim(statefulSet string, ordinal int) string {
	s.t.Helper()
	claim := &get(s, statefulSet, &appsv1.StatefulSet{}).Spec.VolumeClaimTemplates[0]
	claim.Name = fmt.Sprintf("%s-%s-%d", claim.Name, statefulSet, ordinal)
	claim.Spec.VolumeName = s.name + "-" + claim.Name
	s.must(s.Create(s.t.Context(), claim))
	s.must(s.Status().Patch(s.t.Context(), claim, mergePatch(`status: {phase: Bound}`)))
	testenv.Eventually(s.t, func() error {
		return manager.GetClient().Get(s.t.Context(), client.ObjectKeyFromObject(claim), &corev1.PersistentVolumeClaim{})
	})
	return claim.Name
}

func TestOnlyAnExplicitFalseDeletesClaims(t *testing.T) {
	t.Parallel()
	for keep, deleted := range map[string]bool{"null": false, "true": false, "false": true} {
		t.Run("keepAfterDelete "+keep, func(t *testing.T) {
			s := newSpace(t)
			resource := s.create(v1beta2.KindRedisReplication, "spec: {storage: {keepAfterDelete: "+keep+", "+claimOf("1Gi")+"}}")
			s.create(v1beta2.KindRedis, `metadata: {name: cache-1}`, "spec: {storage: {"+claimOf("1Gi")+"}}")
			own, bystander := []string{s.bindClaim("cache", 0), s.bindClaim("cache", 7)}, s.bindClaim("cache-1", 0)
			if finalizers := s.reload(resource).GetFinalizers(); (len(finalizers) > 0) != deleted {
				t.Errorf("finalizers: %v", finalizers)
			}

			s.must(s.Delete(t.Context(), resource))
			testenv.Eventually(t, func() error {
				if s.exists("cache", resource) {
					return fmt.Errorf("the resource still has %v", resource.GetFinalizers())
				}
				return nil
			})
			for _, name := range append(own, bystander) {
				claim := &corev1.PersistentVolumeClaim{}
				if gone := !s.exists(name, claim) || claim.DeletionTimestamp != nil; gone != (deleted && slices.Contains(own, name)) {
					t.Errorf("claim %s is gone: %t", name, gone)
				}
			}
		})
	}
}

func (s *space) createWithClass(expands bool) (resource v1beta2.Instance, claim string) {
	s.t.Helper()
	s.must(env.Client.Create(s.t.Context(), &storagev1.StorageClass{ObjectMeta: named(s.name), Provisioner: "example.com/none", AllowVolumeExpansion: &expands}))
	resource = s.create(v1beta2.KindRedis, "spec: {storage: {"+claimOf("2Gi")+"}}", "spec: {storage: {volumeClaimTemplate: {spec: {storageClassName: "+s.name+"}}}}")
	return resource, s.bindClaim("cache", 0)
}

func (s *space) resize(resource v1beta2.Instance, size string) *appsv1.StatefulSet {
	s.t.Helper()
	s.change(resource, "spec: {storage: {"+claimOf(size)+"}}")
	return await(s, "cache", func(set *appsv1.StatefulSet) bool { return sized(size)(&set.Spec.VolumeClaimTemplates[0]) })
}

func sized(size string) func(*corev1.PersistentVolumeClaim) bool {
	return func(claim *corev1.PersistentVolumeClaim) bool {
		return claim.Spec.Resources.Requests.Storage().String() == size
	}
}

func TestTheOnlyClaimGrowsAndNeverShrinks(t *testing.T) {
	s := newSpace(t)
	resource, claim := s.createWithClass(true)
	revision := get(s, "cache", &appsv1.StatefulSet{}).Spec.Template.Annotations[k8sutils.AnnotationRevision]

	if s.resize(resource, "3Gi").Spec.Template.Annotations[k8sutils.AnnotationRevision] != revision {
		t.Error("a larger claim restarts the pod")
	}
	await(s, claim, sized("3Gi"))
	s.awaitCondition(resource, v1beta2.ConditionPartlyApplied, "^$")

	s.resize(resource, "1Gi")
	s.awaitCondition(resource, v1beta2.ConditionPartlyApplied, "^True.*A server that has no replica keeps its PersistentVolumeClaim")
	s.change(resource, `spec: {redisConfig: {maxMemoryPercentOfLimit: 50}}`)
	s.awaitSettings("cache", func(settings agentapi.Settings) bool { return settings.MemoryPercent == 50 })
	s.expectRest(resource, func() {})
	await(s, claim, sized("3Gi"))

	s.resize(resource, "3Gi")
	s.awaitCondition(resource, v1beta2.ConditionPartlyApplied, "^$")
}

func TestClaimsGrowOnceTheirClassAllowsIt(t *testing.T) {
	s := newSpace(t)
	resource, claim := s.createWithClass(false)
	s.resize(resource, "3Gi")
	s.awaitCondition(resource, v1beta2.ConditionPartlyApplied, "^True.*Claims cannot grow to 3Gi.*must support resize")

	s.must(env.Client.Patch(t.Context(), &storagev1.StorageClass{ObjectMeta: named(s.name)}, mergePatch(`allowVolumeExpansion: true`)))
	await(s, claim, func(claim *corev1.PersistentVolumeClaim) bool {
		s.pass(resource) // The operator's own next try is a minute away.
		return sized("3Gi")(claim)
	})
	s.awaitCondition(resource, v1beta2.ConditionPartlyApplied, "^$")
}
