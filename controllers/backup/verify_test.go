package backup

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// setVerification takes n for a backup that is not to be verified, and otherwise the first letter of passed, failed,
// incomplete, skipped, running or waiting.
func setVerification(backup *v1beta2.RedisBackup, state byte) {
	reason, isAsked := map[byte]string{
		'p': v1beta2.ReasonVerified, 'f': v1beta2.ReasonVerificationFailed, 'i': v1beta2.ReasonVerificationIncomplete,
		's': v1beta2.ReasonVerificationSkipped, 'r': v1beta2.ReasonVerifying, 'w': v1beta2.ReasonVerificationWaiting,
	}[state]
	if backup.Spec.Verify = isAsked; isAsked {
		backupConditions(backup).Set(v1beta2.ConditionVerified, verificationStatus(reason), reason, "")
	}
}

// verifiedBackups returns complete backups, newest first and a day apart.
func verifiedBackups(states string) []v1beta2.RedisBackup {
	backups := dailyBackups(strings.Repeat("c", len(states)), time.Now())
	for i := range backups {
		backups[i].Annotations, backups[i].Status.Bytes = map[string]string{}, 1
		setVerification(&backups[i], states[i])
	}
	return backups
}

func TestRetentionCountsGoodBackupsByThemselves(t *testing.T) {
	for _, c := range []struct {
		states    string
		retention v1beta2.BackupRetention
		left      string
	}{
		{"ppp", v1beta2.BackupRetention{Count: 1}, "0"},
		{"ffpp", v1beta2.BackupRetention{Count: 1}, "2 0"},
		{"fipsppp", v1beta2.BackupRetention{Count: 2}, "4 2 1 0"},
		{"rn", v1beta2.BackupRetention{Count: 1}, "1 0"},
		{"wrp", v1beta2.BackupRetention{Count: 1}, "2 1 0"},
		{"pff", v1beta2.BackupRetention{Count: 1}, "0"},
		{"ffffpp", v1beta2.BackupRetention{Days: 2}, "4 1 0"},
	} {
		if left := namesOldestFirst(applyRetention(verifiedBackups(c.states), &c.retention)); left != c.left {
			t.Errorf("%+v: %q are left", c, left)
		}
	}
}

func TestTheLastGoodBackupAlwaysStays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		backups := verifiedBackups(rapid.StringMatching(`[npfisrw]{0,8}[np][npfis]{0,4}`).Draw(t, "states"))
		schedule := &v1beta2.RedisBackupSchedule{}
		schedule.Spec.Continuous = rapid.Bool().Draw(t, "continuous")
		schedule.Spec.Retention = &v1beta2.BackupRetention{Count: rapid.Int32Range(0, 3).Draw(t, "count"), Days: rapid.Int32Range(0, 3).Draw(t, "days")}
		want := latestGood(backups).Name
		retention, horizon := effectiveRetention(schedule, backups, time.Now())
		if at, err := strconv.Atoi(horizon); err == nil && !isGood(&backups[at]) {
			t.Fatalf("the stream is kept only from %s", horizon)
		}
		if left := applyRetention(backups, retention); !slices.ContainsFunc(left, func(b v1beta2.RedisBackup) bool { return b.Name == want }) {
			t.Fatalf("%s is not among %s", want, namesOldestFirst(left))
		}
	})
}

func TestTheLastGoodBackupBeforeALossIsKept(t *testing.T) {
	var backups []v1beta2.RedisBackup
	for i, description := range strings.Fields("a:100 a:100 a:100 a:0 a:0") {
		backups = takeBackup(t, backups, i, description)
		setVerification(&backups[0], "ppfpp"[i])
		backups = applyRetention(backups, &v1beta2.BackupRetention{Count: 1})
	}
	if left := namesOldestFirst(backups); left != "1 2 4" {
		t.Errorf("%q are left", left)
	}
}

func TestOneBackupIsVerifiedAtATimeAndOnlyTheNewestWaits(t *testing.T) {
	for _, c := range []struct {
		states string
		at     int
		want   string
	}{
		{"wp", 0, ""},
		{"wr", 0, v1beta2.ReasonVerificationWaiting},
		{"wwr", 1, v1beta2.ReasonVerificationSkipped},
		{"nw", 1, ""},
	} {
		backups := verifiedBackups(c.states)
		if held, _ := heldBySiblings(backups[c.at].DeepCopy(), backups); held.reason != c.want {
			t.Errorf("%+v: got %+v", c, held)
		}
	}
}

func TestAScheduleShowsAFailureUntilALaterBackupPasses(t *testing.T) {
	schedule := &v1beta2.RedisBackupSchedule{}
	schedule.Spec.Verify = true
	expect := func(backups []v1beta2.RedisBackup, want metav1.ConditionStatus) {
		t.Helper()
		reportVerification(schedule, backups)
		got := scheduleConditions(schedule).Get(v1beta2.ConditionVerified).Status
		if got != want || (verificationProblem(schedule) != nil) != (want == metav1.ConditionFalse) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	earlier := verifiedBackups("rfp")
	expect(earlier[:1], metav1.ConditionUnknown)
	expect(earlier, metav1.ConditionFalse)
	expect(earlier[2:], metav1.ConditionFalse) // The failed backup has been deleted.
	expect(nil, metav1.ConditionFalse)
	expect(verifiedBackups("pf"), metav1.ConditionTrue)
	schedule.Spec.Verify = false
	expect(earlier, "")
}
