package v1beta2_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

func installBackupPolicy(t *testing.T, env *testenv.Env) {
	t.Helper()
	manifests, err := os.ReadFile("../../config/rbac/backup_policy.yaml")
	if err != nil {
		t.Fatal(err)
	}
	decoder := utilyaml.NewYAMLToJSONDecoder(strings.NewReader(string(manifests)))
	for {
		object := &unstructured.Unstructured{}
		if err := decoder.Decode(object); errors.Is(err, io.EOF) {
			return
		} else if err := errors.Join(err, env.Client.Create(t.Context(), object)); err != nil {
			t.Fatal(err)
		}
	}
}

// backupUser returns a client that may write backups, schedules and restores in the namespace, and has the extra rights.
func backupUser(t *testing.T, env *testenv.Env, namespace, name string, extra ...rbacv1.PolicyRule) client.Client {
	t.Helper()
	meta := metav1.ObjectMeta{Namespace: namespace, Name: name}
	role := &rbacv1.Role{ObjectMeta: meta, Rules: append(extra, rbacv1.PolicyRule{
		APIGroups: []string{v1beta2.GroupVersion.Group}, Resources: []string{"redisbackups", "redisbackupschedules", "redisrestores"}, Verbs: []string{"create", "patch"},
	})}
	binding := &rbacv1.RoleBinding{
		ObjectMeta: meta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: name}},
	}
	config := rest.CopyConfig(env.Config)
	config.Impersonate.UserName = name
	as, err := client.New(config, client.Options{Scheme: env.Scheme})
	if err := errors.Join(err, env.Client.Create(t.Context(), role), env.Client.Create(t.Context(), binding)); err != nil {
		t.Fatal(err)
	}
	return as
}

// awaitVerdict waits, since the API server takes a moment to load roles and policies. An empty refusal means none.
func awaitVerdict(t *testing.T, refusal string, request func() error) {
	t.Helper()
	testenv.Eventually(t, func() error {
		switch err := request(); {
		case refusal == "":
			return err
		case err == nil:
			return errors.New("it was admitted, want " + refusal)
		case !strings.Contains(err.Error(), refusal):
			return err
		}
		return nil
	})
}

// No operator and no webhook runs in this test.
func TestABackupNeedsTheRightsThatItUses(t *testing.T) {
	env := testenv.Start(t)
	installBackupPolicy(t, env)
	namespace := env.Namespace(t)
	limited := backupUser(t, env, namespace, "limited")
	reader := backupUser(t, env, namespace, "reader", rbacv1.PolicyRule{
		APIGroups: []string{""}, Resources: []string{"secrets"}, ResourceNames: []string{"cache-agent", "keys"}, Verbs: []string{"get"},
	})
	editor := backupUser(t, env, namespace, "editor", rbacv1.PolicyRule{APIGroups: []string{"batch"}, Resources: []string{"jobs"}, Verbs: []string{"create"}})

	meta := metav1.ObjectMeta{Namespace: namespace, Name: "backup"}
	specOf := func(kind, secret string) v1beta2.RedisBackupSpec {
		return v1beta2.RedisBackupSpec{Source: v1beta2.BackupSource{Kind: kind, Name: "cache"}, S3: v1beta2.S3Location{Bucket: "backups", CredentialsSecret: secret}}
	}
	for _, c := range []struct {
		as                    client.Client
		kind, secret, refusal string
	}{
		{limited, v1beta2.KindRedis, "keys", "get Secret cache-agent"},
		{reader, v1beta2.KindRedis, "keys", ""},
		{reader, v1beta2.KindRedisCluster, "keys", "get Secret cache-leader-agent"},
		{reader, v1beta2.KindRedis, "other", "get Secret other"},
		{reader, v1beta2.KindRedis, "", "cloud identity"},
		{editor, v1beta2.KindRedisCluster, "", ""},
	} {
		spec := specOf(c.kind, c.secret)
		awaitVerdict(t, c.refusal, func() error {
			return c.as.Create(t.Context(), &v1beta2.RedisBackup{ObjectMeta: meta, Spec: spec}, client.DryRunAll)
		})
		awaitVerdict(t, c.refusal, func() error {
			schedule := &v1beta2.RedisBackupSchedule{ObjectMeta: meta, Spec: v1beta2.RedisBackupScheduleSpec{RedisBackupSpec: spec, Schedule: "@daily"}}
			return c.as.Create(t.Context(), schedule, client.DryRunAll)
		})
	}

	stored := func(secret string) v1beta2.RestoreSource {
		return v1beta2.RestoreSource{S3: &v1beta2.S3Location{Bucket: "backups", CredentialsSecret: secret}}
	}
	for _, c := range []struct {
		as      client.Client
		from    v1beta2.RestoreSource
		refusal string
	}{
		{limited, stored("keys"), "spec.target: a restore replaces all of the data, so you need the right to get Secret cache-agent"},
		{reader, stored("keys"), ""},
		{reader, stored("other"), "spec.from.s3.credentialsSecret: you need the right to get Secret other"},
		{reader, v1beta2.RestoreSource{BackupName: "of-another"}, "the credentials of a backup"},
		{editor, v1beta2.RestoreSource{BackupName: "of-another"}, ""},
	} {
		spec := v1beta2.RedisRestoreSpec{Target: v1beta2.BackupSource{Kind: v1beta2.KindRedis, Name: "cache"}, From: c.from}
		awaitVerdict(t, c.refusal, func() error {
			return c.as.Create(t.Context(), &v1beta2.RedisRestore{ObjectMeta: meta, Spec: spec}, client.DryRunAll)
		})
	}

	const needsJobs = "spec.job: to choose"
	for _, c := range []struct {
		as      client.Client
		job     v1beta2.BackupJob
		refusal string
	}{
		{reader, v1beta2.BackupJob{ServiceAccountName: "admin"}, needsJobs},
		{reader, v1beta2.BackupJob{Labels: map[string]string{"egress": "all"}}, needsJobs},
		{reader, v1beta2.BackupJob{Resources: &corev1.ResourceRequirements{}}, ""},
		{editor, v1beta2.BackupJob{ServiceAccountName: "admin", Labels: map[string]string{"egress": "all"}}, ""},
	} {
		backup := &v1beta2.RedisBackup{ObjectMeta: meta, Spec: specOf(v1beta2.KindRedis, "keys")}
		backup.Spec.Job = &c.job
		awaitVerdict(t, c.refusal, func() error { return c.as.Create(t.Context(), backup.DeepCopy(), client.DryRunAll) })
	}

	schedule := &v1beta2.RedisBackupSchedule{ObjectMeta: meta}
	schedule.Spec.Schedule, schedule.Spec.RedisBackupSpec = "@daily", specOf(v1beta2.KindRedis, "keys")
	if err := editor.Create(t.Context(), schedule); err != nil {
		t.Fatal(err)
	}
	for patch, refusal := range map[string]string{
		`{"spec": {"s3": {"bucket": "other"}}}`:             "get Secret cache-agent",
		`{"metadata": {"annotations": {"key": "value"}}}`:   "get Secret cache-agent",
		`{"metadata": {"finalizers": ["example.com/any"]}}`: "",
	} {
		awaitVerdict(t, refusal, func() error {
			return limited.Patch(t.Context(), schedule.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(patch)), client.DryRunAll)
		})
	}
}
