package backup

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

func markExtra(backups []v1beta2.RedisBackup, positions ...int) []v1beta2.RedisBackup {
	for _, i := range positions {
		metav1.SetMetaDataAnnotation(&backups[i].ObjectMeta, v1beta2.AnnotationExtraBase, "true")
	}
	return backups
}

func TestRetentionKeepsTheBasesThatAnArchiveNeeds(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		states           string
		extra            []int
		retention        *v1beta2.BackupRetention
		horizon, expires string
	}{
		"no retention":                   {"cccc", nil, nil, "", ""},
		"below the count":                {"cc", nil, &v1beta2.BackupRetention{Count: 3}, "", ""},
		"at the count":                   {"ccc", nil, &v1beta2.BackupRetention{Count: 3}, "2", ""},
		"past the count":                 {"cfccc", nil, &v1beta2.BackupRetention{Count: 2}, "2", "4"},
		"extra bases do not count":       {"cccc", []int{0, 2}, &v1beta2.BackupRetention{Count: 2}, "3", ""},
		"a first base moves no horizon":  {"c", []int{0}, &v1beta2.BackupRetention{Count: 1}, "", ""},
		"an old extra base goes":         {"cc", []int{1}, &v1beta2.BackupRetention{Count: 1}, "0", "1"},
		"the first past the days stays":  {"ccc", nil, &v1beta2.BackupRetention{Days: 1}, "2", ""},
		"the second past the days goes":  {"cccc", nil, &v1beta2.BackupRetention{Days: 1}, "2", "3"},
		"the count may cut the days off": {"cccc", nil, &v1beta2.BackupRetention{Count: 2, Days: 9}, "1", "3"},
	} {
		t.Run(name, func(t *testing.T) {
			backups := markExtra(dailyBackups(c.states, now), c.extra...)
			schedule := &v1beta2.RedisBackupSchedule{Spec: v1beta2.RedisBackupScheduleSpec{Continuous: true, Retention: c.retention}}
			retention, horizon := effectiveRetention(schedule, backups, now)
			var expires string
			if backup := nextToExpire(backups, retention, now); backup != nil {
				expires = backup.Name
			}
			if horizon != c.horizon || expires != c.expires {
				t.Errorf("the horizon is %q and %q expires, want %q and %q", horizon, expires, c.horizon, c.expires)
			}
		})
	}
}

func TestAnExtraBaseStartsAtOnceUnlessThereHaveBeenMany(t *testing.T) {
	now := time.Now()
	for name, c := range map[string]struct {
		states            string
		extra             []int
		lastEnded, needed time.Duration
		want              bool
	}{
		"the first":                       {"", nil, 0, time.Second, true},
		"after a gap":                     {"c", nil, time.Minute, time.Second, true},
		"while one runs":                  {"r", nil, time.Minute, time.Second, false},
		"before the archiver has seen it": {"c", []int{0}, 5 * time.Second, time.Minute, false},
		"the last was of no use":          {"c", []int{0}, 20 * time.Second, time.Minute, true},
		"the fourth in an hour waits":     {"ccc", []int{0, 1, 2}, 50 * time.Second, time.Second, false},
		"the fourth, a minute later":      {"ccc", []int{0, 1, 2}, 70 * time.Second, time.Second, true},
		"the fifth waits longer":          {"ffff", []int{0, 1, 2, 3}, 70 * time.Second, time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			backups := markExtra(dailyBackups(c.states, now), c.extra...)
			for i := range backups {
				ended := metav1.NewTime(now.Add(-c.lastEnded))
				backups[i].Status.StartTime, backups[i].Status.CompletionTime = &ended, &ended
			}
			if _, got := extraBaseDue(now.Add(-c.needed), backups, now); got != c.want {
				t.Errorf("it is due: %v", got)
			}
		})
	}
	if _, isDue := extraBaseDue(time.Time{}, nil, now); isDue {
		t.Error("a base is due although none is needed")
	}
}

func TestAReportGivesTheReasonOfTheCondition(t *testing.T) {
	now := time.Now()
	spans := []backupapi.Span{{From: now.Add(-time.Hour), To: now}}
	for _, c := range []struct {
		report backupapi.ArchiveReport
		want   string
	}{
		{backupapi.ArchiveReport{HasReadStore: true, Spans: spans, Gap: "long ago"}, ""},
		{backupapi.ArchiveReport{Problem: "S3 refuses"}, v1beta2.ReasonArchiverNotRunning},
		{backupapi.ArchiveReport{HasReadStore: true, Spans: spans, Lag: time.Minute}, v1beta2.ReasonArchiveLagging},
		{backupapi.ArchiveReport{HasReadStore: true, NeedsBaseSince: now}, v1beta2.ReasonWaitingForBase},
		{backupapi.ArchiveReport{HasReadStore: true, Spans: spans, NeedsBaseSince: now, Gap: "a restart"}, v1beta2.ReasonArchiveGap},
		{backupapi.ArchiveReport{HasReadStore: true, Spans: spans, IsBetweenGenerations: true, Gap: "slots"}, v1beta2.ReasonArchiveGap},
	} {
		var got string
		if problem := archiveProblem(c.report); problem != nil {
			got = problem.Reason
		}
		if got != c.want {
			t.Errorf("%+v gives %q, want %q", c.report, got, c.want)
		}
	}
}
