package controllers_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func TestScheduleWaitsForItsBackupAndItsSeriesGoWithIt(t *testing.T) {
	s := newSpace(t)
	schedule := &v1beta2.RedisBackupSchedule{ObjectMeta: named("often")}
	schedule.Spec.Schedule, schedule.Spec.S3 = "@every 1s", v1beta2.S3Location{Endpoint: "http://store", Bucket: "backups"}
	schedule.Spec.Source = v1beta2.BackupSource{Kind: v1beta2.KindRedis, Name: "absent"}
	s.must(s.Create(t.Context(), schedule))
	await(s, schedule.Name, func(now *v1beta2.RedisBackupSchedule) bool {
		ready := meta.FindStatusCondition(now.Status.Conditions, v1beta2.ConditionReady)
		return ready != nil && ready.Reason == v1beta2.ReasonSourceMissing
	})
	s.awaitSeries(`^redis_operator_backup_last_success_timestamp_seconds.*schedule="often".*\n.*next_timestamp_seconds.*\n$`)
	s.change(schedule, `spec: {suspend: true}`)
	s.awaitSeries(`^redis_operator_backup_last_success_timestamp_seconds.*\n$`)
	s.must(s.Delete(t.Context(), schedule))
	s.awaitSeries(`^$`)

	backups := &v1beta2.RedisBackupList{}
	if s.must(s.List(t.Context(), backups)); len(backups.Items) != 1 || len(backups.Items[0].OwnerReferences) > 0 {
		t.Errorf("want one backup that outlives the schedule, got %+v", backups.Items)
	}
}
