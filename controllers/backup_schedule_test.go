package controllers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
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

// completeScheduled gives a suspended schedule a complete backup.
func (s *space) completeScheduled() (*v1beta2.RedisBackupSchedule, *v1beta2.RedisBackup) {
	s.t.Helper()
	schedule := &v1beta2.RedisBackupSchedule{ObjectMeta: named("nightly")}
	schedule.Spec.Schedule, schedule.Spec.Suspend, schedule.Spec.RedisBackupSpec = "@daily", true, backupSpec("keys")
	s.must(s.Create(s.t.Context(), schedule))
	backup := &v1beta2.RedisBackup{ObjectMeta: named("nightly-20270101-000000"), Spec: backupSpec("keys")}
	backup.Labels = map[string]string{v1beta2.LabelSchedule: schedule.Name}
	s.must(s.Create(s.t.Context(), backup))
	await(s, backup.Name, func(now *v1beta2.RedisBackup) bool { return len(now.Status.Conditions) > 0 })
	s.must(s.Status().Patch(s.t.Context(), backup, mergePatch(`status: {origin: Scheduled, completionTime: "2027-01-01T00:01:00Z",
  conditions: [{type: Ready, status: "True", reason: Completed, message: "", lastTransitionTime: "2027-01-01T00:01:00Z"}]}`)))
	await(s, schedule.Name, func(now *v1beta2.RedisBackupSchedule) bool { return now.Status.LastSuccessfulBackup == backup.Name })
	return schedule, backup
}

func TestANewSourceDoesNotLookBackedUp(t *testing.T) {
	s := newSpace(t)
	schedule, _ := s.completeScheduled()
	s.change(schedule, `spec: {source: {name: another}}`)
	await(s, schedule.Name, func(now *v1beta2.RedisBackupSchedule) bool { return now.Status.LastSuccessTime == nil })
}

func TestARefusedDeleteJobIsAnEventOfItsBackup(t *testing.T) {
	s := newSpace(t)
	s.limit("count/jobs.batch", "0")
	_, backup := s.completeScheduled()
	s.must(s.Status().Patch(t.Context(), backup, mergePatch(`status: {expired: true}`)))
	testenv.Eventually(t, func() error {
		isRefusal := func(event string) bool {
			return strings.HasPrefix(event, "Warning CallRefused") && strings.Contains(event, "exceeded quota")
		}
		if !slices.ContainsFunc(s.events(), isRefusal) {
			return fmt.Errorf("the events are %q", s.events())
		}
		return nil
	})
}
