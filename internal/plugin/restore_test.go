package plugin_test

import (
	"errors"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

var nightly = v1beta2.RedisBackupSpec{
	Source: v1beta2.BackupSource{Kind: v1beta2.KindRedisReplication, Name: "store"},
	S3:     v1beta2.S3Location{Bucket: "backups", Prefix: "nightly", CredentialsSecret: "keys"},
	Job:    &v1beta2.BackupJob{ServiceAccountName: "backups"},
}

func (u user) continuousSchedule(name string) {
	u.must(u.client.Create(u.Context(), &v1beta2.RedisBackupSchedule{
		ObjectMeta: named(name), Spec: v1beta2.RedisBackupScheduleSpec{Schedule: "@daily", Continuous: true, RedisBackupSpec: nightly},
	}))
}

func (u user) answering(line string) user {
	u.input = line
	return u
}

func testBackups(u user) {
	u.expect("backups store", 1, `no RedisBackupSchedule or RedisBackup for an instance named "store"`)
	u.continuousSchedule("daily")
	for _, reference := range []string{"store", "rrepl/store", "daily", "rbs/daily", "--schedule=daily"} {
		u.expect("backups "+reference, 1, "listing s3://backups/nightly/"+u.namespace+": cannot find the operator's image")
	}
	u.expect("backups rclus/store", 1, "name the store with --bucket")
	u.expect("__complete backups --schedule ", 0, "daily\n:4")

	var jobs batchv1.JobList
	u.expectWhile("backups store --image operator", 1, "S3 refuses the credentials", func() {
		testenv.Eventually(u.T, func() error {
			if err := u.client.List(u.Context(), &jobs); err != nil || len(jobs.Items) == 1 {
				return err
			}
			return errors.New("no Job")
		})
		template := jobs.Items[0].Spec.Template
		if template.Spec.ServiceAccountName != "backups" {
			u.Errorf("the Job runs as %q", template.Spec.ServiceAccountName)
		}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "lister", Labels: template.Labels}, Spec: template.Spec}
		u.must(u.client.Create(u.Context(), pod))
		ended := &corev1.ContainerStateTerminated{ExitCode: 3, Message: "S3 refuses the credentials"}
		pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "backup", State: corev1.ContainerState{Terminated: ended}}}
		u.must(u.client.Status().Update(u.Context(), pod))
	})
	u.expect("backups --bucket other --image operator --timeout 300ms", 3, "timed out")
	if u.must(u.client.List(u.Context(), &jobs)); len(jobs.Items) > 0 {
		u.Errorf("%d Jobs are left", len(jobs.Items))
	}
}

func testRestore(u user) {
	u.replication("store")
	u.expect("restore store", 1, "say what to restore")
	u.expect("restore store --time yesterday", 1, `--time "yesterday" is not in RFC 3339`)
	u.expect("restore store --before-last-flush", 1, "has no RedisBackupSchedule with continuous: true")
	u.expect("restore store --folder a/b", 1, "name the folder's store with --bucket")
	u.expect("restore store --bucket b --before-last-flush", 1, "need --folder")
	u.expect("restore store --backup once --before-last-flush", 1, "none of the others")

	backup := &v1beta2.RedisBackup{ObjectMeta: named("once"), Spec: nightly}
	u.must(u.client.Create(u.Context(), backup))
	u.expect("restore store --backup once --yes", 1, "redisbackup/once cannot be restored")
	failed := metav1.Condition{Type: "Verified", Status: "False", Reason: "Why", Message: "it lacks keys", LastTransitionTime: metav1.Now()}
	backup.Status = v1beta2.RedisBackupStatus{Keys: 1200, Conditions: []metav1.Condition{ready, failed}}
	u.must(u.client.Status().Update(u.Context(), backup))
	u.expect("__complete restore store --backup ", 0, "once\n:4")
	u.expect("restore store --backup once --dry-run", 0, "1,200 keys")
	u.expect("restore store --backup once --dry-run", 0, "Warning: it lacks keys")
	u.expect("restore store --backup once", 1, "give --yes")
	u.answering("\n").expect("restore store --backup once", 1, "not confirmed")

	u.continuousSchedule("daily")
	u.expect("restore store --before-last-flush --dry-run -o json", 0, `"scheduleName": "daily"`)
	u.expect("restore store --folder a/b --dry-run -o json", 0, `"prefix": "a/b"`)
	u.continuousSchedule("other")
	u.expect("restore store --before-last-flush", 1, "choose one with --schedule")
	var restores v1beta2.RedisRestoreList
	if u.must(u.client.List(u.Context(), &restores)); len(restores.Items) > 0 {
		u.Fatalf("%d restores were created without consent", len(restores.Items))
	}

	report := func(name string, status v1beta2.RedisRestoreStatus) func() {
		return func() {
			restore := &v1beta2.RedisRestore{}
			testenv.Eventually(u.T, func() error { return u.client.Get(u.Context(), client.ObjectKey{Name: name}, restore) })
			restore.Status = status
			u.must(u.client.Status().Update(u.Context(), restore))
		}
	}
	u.answering("y\n").expectWhile("restore store --backup once --name first", 0, "holds 7 keys from RedisBackup once\nIts earlier data is in store-0:/aside",
		report("first", v1beta2.RedisRestoreStatus{Keys: 7, SetAside: []string{"store-0:/aside"}, Conditions: []metav1.Condition{ready}}))
	u.expectWhile("restore store --backup once --name second --yes", 2, "what to do",
		report("second", v1beta2.RedisRestoreStatus{Conditions: []metav1.Condition{stalled}}))
}
