package plugin

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func TestTheFleetIsListedWorstFirst(t *testing.T) {
	now := time.Date(2027, time.January, 10, 12, 0, 0, 0, time.UTC)
	ago := func(hours int) *metav1.Time { return new(metav1.NewTime(now.Add(-time.Duration(hours) * time.Hour))) }
	holds := func(condition, reason string) metav1.Condition {
		return metav1.Condition{Type: condition, Status: "True", Reason: reason, Message: "Some\ntext"}
	}
	notReady := func(reason string) metav1.Condition {
		return metav1.Condition{Type: "Ready", Status: "False", Reason: reason, Message: "Not yet"}
	}
	ready := holds("Ready", "Ready")

	var instances []instance
	backups := newBackupState()
	add := func(name string, conditions ...metav1.Condition) *v1beta2.RedisReplication {
		r := &v1beta2.RedisReplication{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
		r.Spec.ClusterSize, r.Status.Conditions = 3, conditions
		instances = append(instances, describe(r))
		return r
	}
	schedule := func(namespace, source string, last *metav1.Time, conditions ...metav1.Condition) *v1beta2.RedisBackupSchedule {
		s := &v1beta2.RedisBackupSchedule{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "daily"}}
		s.Spec.Schedule, s.Spec.S3.Bucket, s.Spec.Source = "@daily", "backups", v1beta2.BackupSource{Kind: "RedisReplication", Name: source}
		s.Status.LastSuccessTime, s.Status.Conditions = last, conditions
		backups.addSchedule(s)
		return s
	}
	add("a", ready, holds("Synchronous", "MajorityConfirms"))
	schedule("shop", "a", ago(35), ready, holds("Archiving", "Archiving")).Spec.Continuous = true
	add("b", notReady("Hibernated")).Spec.Hibernate = true
	add("c", ready)
	schedule("other", "c", ago(1), ready)
	add("d", ready)
	schedule("shop", "d", ago(50), ready)
	add("e", ready)
	schedule("shop", "e", ago(25), ready).Spec.Suspend = true
	add("f", ready)
	lagging := schedule("shop", "f", ago(5), notReady("ArchiveLagging"))
	lagging.Spec.Continuous, lagging.Status.Recoverable = true, []v1beta2.RecoverableSpan{{To: ago(4)}}
	add("g", ready).Annotations = map[string]string{v1beta2.AnnotationSkipReconcileReplication: "true"}
	add("h", ready, holds("PodsOutdated", "FixesMissing"), holds("OOMKilled", "OOMKilled"))
	add("i", ready).Generation = 2
	add("j", notReady("Syncing"))
	add("k", notReady("Syncing"), holds("DataLost", "DataLost"))
	add("l", notReady("DataDiverged"), holds("Stalled", "DataDiverged"))

	want := `
NAME                 HEALTH          DURABILITY     BACKUP   ARCHIVE     REASON
redisreplication/l   Stalled         async,memory   none     -           DataDiverged: Some text
redisreplication/k   DataLost        async,memory   none     -           DataLost: Some text
redisreplication/i   NotReady        async,memory   none     -           The operator has not reported on this spec yet
redisreplication/j   NotReady        async,memory   none     -           Syncing: Not yet
redisreplication/h   Degraded        async,memory   none     -           OOMKilled: Some text
redisreplication/g   Paused          async,memory   none     -           SkipReconcile: The operator neither heals it nor applies its spec
redisreplication/f   BackupFailing   async,memory   5h       4h behind   ArchiveLagging: Schedule daily: Not yet
redisreplication/d   BackupOld       async,memory   2d2h     -           Schedule daily has missed two or more backups
redisreplication/e   BackupOld       async,memory   25h      -           No backup for over a day, and no schedule in force
redisreplication/c   NoBackup        async,memory   none     -           No backup, and no schedule in force
redisreplication/b   Hibernated      async,memory   none     -           -
redisreplication/a   Healthy         sync,memory    35h      current     -

12 instances: 1 Stalled, 1 DataLost, 2 NotReady, 1 Degraded, 1 Paused, 1 BackupFailing, 2 BackupOld, 1 NoBackup, 1 Hibernated, 1 Healthy
Runbook for DataDiverged: docs/troubleshooting.md#datadiverged`
	if diff := cmp.Diff(strings.TrimSpace(want), fleetText(judgeFleet(instances, &backups, now), false)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if unknown := judgeFleet(instances[2:3], nil, now)[0]; unknown.Health != healthHealthy || unknown.Backups != nil {
		t.Errorf("backups that cannot be read count as missing: %+v", unknown)
	}
}

func TestOnlyTheOperatorsLinesAboutTheInstanceAreTaken(t *testing.T) {
	for line, want := range map[string]string{
		`{"level":"error","ts":"noon","msg":"Failed","kind":"Redis","namespace":"shop","name":"a","error":"\"b\"","other":"c"}`: `noon  error  Redis/a  Failed  "b"`,
		`noon INFO Acted {"controllerKind": "RedisBackup", "namespace": "shop", "name": "a"}`:                                   `noon INFO Acted   RedisBackup/a`,
		`{"msg":"Acted","namespace":"shop","name":"b"}`:                                                                         "",
		`{"msg":"Acted","namespace":"bank","name":"a","pod":"shop"}`:                                                            "",
		`panic: "shop"`: "",
	} {
		if got, _ := operatorLogEntry(line, "shop", sets.New("a")); got != want {
			t.Errorf("%s: got %q", line, got)
		}
	}
}
