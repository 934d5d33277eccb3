package controllers_test

import (
	"errors"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func TestAnArchiverFollowsItsScheduleAndItsCredentials(t *testing.T) {
	s := newSpace(t)
	schedule := &v1beta2.RedisBackupSchedule{ObjectMeta: named("nightly")}
	schedule.Spec.Schedule, schedule.Spec.Continuous, schedule.Spec.RedisBackupSpec = "@daily", true, backupSpec("keys")
	awaitReason := func(reason string) {
		t.Helper()
		await(s, schedule.Name, func(now *v1beta2.RedisBackupSchedule) bool {
			archiving := meta.FindStatusCondition(now.Status.Conditions, v1beta2.ConditionArchiving)
			return archiving != nil && archiving.Reason == reason
		})
	}
	s.create(v1beta2.KindRedis)
	s.must(s.Create(t.Context(), schedule))
	awaitReason(v1beta2.ReasonSecretMissing)

	s.putSecret("keys", map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "first"})
	awaitReason(v1beta2.ReasonArchiverNotRunning)
	name := k8sutils.ArchiverName(schedule)
	first := get(s, name, &appsv1.Deployment{})
	s.putSecret("keys", map[string]string{"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "second"})
	await(s, name, func(now *appsv1.Deployment) bool { return now.Generation > first.Generation })

	s.change(schedule, `spec: {continuous: false}`)
	testenv.Eventually(t, func() error {
		if s.exists(name, &appsv1.Deployment{}) {
			return errors.New("the Deployment is still there")
		}
		return nil
	})
}
