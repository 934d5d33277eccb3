package controllers

import (
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// dailyBackups has one for each letter, newest first: complete, failed, running, waiting, or expired and undeletable.
// Each is named after its age in days.
func dailyBackups(states string, now time.Time) []v1beta2.RedisBackup {
	backups := make([]v1beta2.RedisBackup, len(states))
	for i, state := range states {
		backup := &backups[i]
		backup.Name, backup.CreationTimestamp = strconv.Itoa(i), metav1.NewTime(now.Add(-time.Duration(i)*24*time.Hour))
		backup.Status.Expired = state == 'x'
		setReadiness(&backup.Status.Conditions, 1, state == 'c', map[rune]*hindrance{
			'c': {reason: v1beta2.ReasonBackupCompleted}, 'f': {reason: v1beta2.ReasonBackupFailed, stalls: true},
			'r': {reason: v1beta2.ReasonBackupRunning}, 'w': {reason: v1beta2.ReasonSourceMissing}, 'x': {reason: v1beta2.ReasonRetentionFailed},
		}[state])
	}
	return backups
}

func TestRetentionAndScheduleTrouble(t *testing.T) {
	now := time.Now()
	for _, c := range []struct {
		states           string
		retention        *v1beta2.BackupRetention
		expires, trouble string
	}{
		{"ccccc", nil, "", ""},
		{"cc", &v1beta2.BackupRetention{}, "", ""},
		{"rcc", &v1beta2.BackupRetention{Count: 2}, "", ""},
		{"cfccc", &v1beta2.BackupRetention{Count: 2}, "4", ""},
		{"ccc", &v1beta2.BackupRetention{Count: 5, Days: 1}, "2", ""},
		{"rfffc", &v1beta2.BackupRetention{Count: 1, Days: 1}, "", v1beta2.ReasonBackupFailed},
		{"ffffc", &v1beta2.BackupRetention{Days: 1}, "3", v1beta2.ReasonBackupFailed},
		{"wc", nil, "", v1beta2.ReasonSourceMissing},
		{"cccx", &v1beta2.BackupRetention{Count: 1}, "", v1beta2.ReasonRetentionFailed},
	} {
		backups := dailyBackups(c.states, now)
		var expires, trouble string
		if backup := nextToExpire(backups, c.retention, now); backup != nil {
			expires = backup.Name
		}
		if h := troubleOf(backups); h != nil {
			trouble = h.reason
		}
		if expires != c.expires || trouble != c.trouble {
			t.Errorf("%s with %+v: %q expires, with trouble %q", c.states, c.retention, expires, trouble)
		}
	}
}

func TestAClusterFormsOnlyFromOneWholeBackup(t *testing.T) {
	const a, b, spare, skipped, unfinished = `{"restoredFrom":"a"}`, `{"restoredFrom":"b"}`, `{}`, `{"skipped":true}`, ""
	for _, c := range []struct {
		reports         []string
		shards          int32
		complete, mixed bool
	}{
		{[]string{a, a, spare}, 2, true, false},
		{[]string{skipped, skipped, spare}, 0, true, false},
		{[]string{a, a}, 3, false, false},
		{[]string{a, unfinished}, 2, false, false},
		{[]string{a, b}, 2, true, true},
		{[]string{skipped, a}, 0, true, true},
	} {
		w := &workload{}
		for _, report := range c.reports {
			status := corev1.ContainerStatus{Name: v1beta2.ContainerRestore}
			if report != unfinished {
				status.State.Terminated = &corev1.ContainerStateTerminated{Message: report}
			}
			w.slots = append(w.slots, slot{pod: &corev1.Pod{Status: corev1.PodStatus{InitContainerStatuses: []corev1.ContainerStatus{status}}}})
		}
		if complete, mixed := w.shardsRestored(&v1beta2.RestoreStatus{Shards: c.shards}); complete != c.complete || (mixed != nil) != c.mixed {
			t.Errorf("%+v: got complete %t, mixed %v", c, complete, mixed)
		}
	}
}
