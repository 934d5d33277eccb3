package plugin_test

import (
	"errors"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/plugin"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

// user runs the plugin in a namespace where the test plays the operator.
type user struct {
	*testing.T
	client                client.Client
	kubeconfig, namespace string
	// input is what the user types.
	input string
}

func newUser(t *testing.T, env *testenv.Env) user {
	u := user{T: t, namespace: env.Namespace(t), kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	u.client = client.NewNamespacedClient(env.Client, u.namespace)
	u.must(clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"test": {Server: env.Config.Host, CertificateAuthorityData: env.Config.CAData}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{"test": {ClientCertificateData: env.Config.CertData, ClientKeyData: env.Config.KeyData}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test", Namespace: u.namespace}},
		CurrentContext: "test",
	}, u.kubeconfig))
	t.Setenv("KUBECONFIG", u.kubeconfig)
	return u
}

func (u user) must(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

// expect runs a command line, and checks its exit code and that it prints text.
func (u user) expect(line string, code int, text string) {
	u.Helper()
	var output strings.Builder
	got := plugin.Run(u.Context(), strings.Split(line, " "), genericiooptions.IOStreams{In: strings.NewReader(u.input), Out: &output, ErrOut: &output})
	if got != code || !strings.Contains(output.String(), text) {
		u.Errorf("%s: want code %d and %q, got %d and:\n%s", line, code, text, got, &output)
	}
}

// expectWhile is expect for a command that waits for what meanwhile does.
func (u user) expectWhile(line string, code int, text string, meanwhile func()) {
	over := make(chan struct{})
	go func() {
		defer close(over)
		u.expect(line+" --timeout=2m", code, text)
	}()
	defer func() { <-over }()
	meanwhile()
}

var (
	common  = v1beta2.CommonSpec{KubernetesConfig: v1beta2.KubernetesConfig{Image: "redis:8"}}
	ready   = metav1.Condition{Type: "Ready", Status: "True", Reason: "Ready", LastTransitionTime: metav1.Now()}
	stalled = metav1.Condition{Type: "Stalled", Status: "True", Reason: "Why", Message: "what to do", LastTransitionTime: metav1.Now()}
)

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Name: name} }

func (u user) report(in v1beta2.Instance, condition metav1.Condition) {
	in.Common().ObservedGeneration, in.Common().Conditions = in.GetGeneration(), []metav1.Condition{condition}
	u.must(u.client.Status().Update(u.Context(), in))
}

func (u user) replication(name string) *v1beta2.RedisReplication {
	r := &v1beta2.RedisReplication{ObjectMeta: named(name), Spec: v1beta2.RedisReplicationSpec{ClusterSize: 2, CommonSpec: common}}
	u.must(u.client.Create(u.Context(), r))
	r.Status.MasterNode = name + "-0"
	u.report(r, ready)
	return r
}

func (u user) cluster(name string) {
	c := &v1beta2.RedisCluster{ObjectMeta: named(name), Spec: v1beta2.RedisClusterSpec{ClusterSize: 1, CommonSpec: common}}
	u.must(u.client.Create(u.Context(), c))
	c.Status.Shards = []v1beta2.ShardStatus{{Name: "0", Primary: name + "-leader-0"}}
	u.report(c, ready)
}

func (u user) awaitAnnotation(in v1beta2.Instance, key string) {
	testenv.Eventually(u.T, func() error {
		if err := u.client.Get(u.Context(), client.ObjectKeyFromObject(in), in); err != nil || in.GetAnnotations()[key] != "" {
			return err
		}
		return errors.New("no annotation " + key)
	})
}

func TestCommands(t *testing.T) {
	env := testenv.Start(t)
	t.Setenv("KUBECACHEDIR", t.TempDir())
	for name, test := range map[string]func(user){
		"names": testNames, "switchover": testSwitchover, "restart": testRestart, "backup": testBackup,
		"backups": testBackups, "restore": testRestore, "fleet": testFleet, "report": testBundle,
		"restart outdated": func(u user) { testRestartOutdated(u, env) },
	} {
		t.Run(name, func(t *testing.T) { test(newUser(t, env)) })
	}
}

func testNames(u user) {
	u.replication("store")
	u.replication("twin")
	u.cluster("twin")
	u.must(u.client.Create(u.Context(), &v1beta2.RedisSentinel{ObjectMeta: named("store"), Spec: v1beta2.RedisSentinelSpec{
		CommonSpec: common, RedisSentinelConfig: &v1beta2.RedisSentinelConfig{RedisReplicationName: "store"},
	}}))
	u.expect("status store", 0, "RedisReplication "+u.namespace+"/store is Ready")
	u.expect("status store", 0, "store-sentinel-2   myMaster   missing")
	u.expect("status rsent/store", 0, "The operator has not reported")
	for _, kind := range []string{"rclus", "RedisCluster", "redisclusters", "rediscluster.redis.redis.opstreelabs.in"} {
		u.expect("status -o json "+kind+"/twin", 0, `"kind": "RedisCluster"`)
	}
	u.expect("status twin", 1, "write redisreplication/twin or rediscluster/twin")
	u.expect("status absent", 1, `no Redis instance named "absent"`)
	u.expect("status store --as nobody", 1, "forbidden")
	u.expect("status pod/store", 1, `"pod" names none of the kinds`)
	u.expect("status store -o yaml", 1, "the only format is json")
	u.expect("restart", 1, "usage: kubectl redis restart")
	u.expect("cli store", 1, "pod store-0 does not exist")
	u.expect("cli store --pod other", 1, "choose from store-0, store-1")
	u.expect("__complete status ", 0, "store\ntwin\n:4")
	u.expect("__complete status rclus/", 0, "rclus/twin\n:4")
	u.expect("__complete switchover store ", 0, "store-1\n:4")
	u.expect("__complete status -n "+u.namespace[:6], 0, u.namespace+"\n")
}

func testFleet(u user) {
	u.expect("status", 0, "No Redis instances found in namespace "+u.namespace)
	u.expect("status -o json", 0, "[]")
	u.replication("fine")
	u.cluster("bare")
	u.report(u.replication("stuck"), stalled)
	backup := &v1beta2.RedisBackup{ObjectMeta: named("first"), Spec: v1beta2.RedisBackupSpec{
		Source: v1beta2.BackupSource{Kind: v1beta2.KindRedisReplication, Name: "fine"}, S3: v1beta2.S3Location{Bucket: "backups"},
	}}
	u.must(u.client.Create(u.Context(), backup))
	backup.Status.Conditions, backup.Status.CompletionTime = []metav1.Condition{ready}, new(metav1.NewTime(time.Now().Add(-5*time.Hour)))
	u.must(u.client.Status().Update(u.Context(), backup))

	u.expect("status", 0, "3 instances: 1 Stalled, 1 NoBackup, 1 Healthy\nRunbook for Why: "+status.Runbook("Why"))
	u.expect("status fine", 0, "Last backup: 5h ago (first)")
	u.expect("status -A -n default", 0, u.namespace+"   redisreplication/stuck")
	u.expect("status -A -n default -o json", 0, `"name": "first"`)
	u.expect("status -A fine", 1, "not both")
	u.expect("status -A --as nobody", 1, "forbidden")
	u.allow("lister", "list", "redisclusters")
	u.expect("status --as lister", 0, "1 instance: 1 Healthy")
	u.expect("status --as lister", 0, "warning: backups are left out")
}

func testSwitchover(u user) {
	r := u.replication("store")
	u.cluster("shards")
	u.expect("switchover shards", 1, "name the replica that is to be its shard's primary: shards-follower-0")
	u.expect("switchover store store-7", 1, "choose from store-1")
	u.expect("switchover store store-0", 0, "store-0 is already the primary")
	u.expect("switchover shards shards-follower-0 --timeout 1s", 3, "timed out after 1s")

	u.expectWhile("switchover store", 0, "store-1 is the primary", func() {
		u.awaitAnnotation(r, v1beta2.AnnotationSwitchover)
		r.Annotations = nil
		u.must(u.client.Update(u.Context(), r))
		r.Status.MasterNode = "store-1"
		u.report(r, ready)
	})
	u.expectWhile("switchover store", 2, "stalled: Why: what to do", func() {
		u.awaitAnnotation(r, v1beta2.AnnotationSwitchover)
		u.report(r, stalled)
	})
}

func testRestart(u user) {
	r := u.replication("store")
	u.expect("restart store --timeout 1s", 3, "timed out") // Ready is not enough: no pod has been replaced.
	u.awaitAnnotation(r, v1beta2.AnnotationRestart)
	u.report(r, stalled)
	u.expect("restart store", 2, "Nothing was requested")
	u.report(r, ready) // A conflict would show that something was.

	r.Annotations[v1beta2.AnnotationSkipReconcileReplication] = "true"
	u.must(u.client.Update(u.Context(), r))
	u.expect("restart store", 2, "is paused")
	r.Spec.KubernetesConfig.UpdateStrategy.Type = "OnDelete"
	u.must(u.client.Update(u.Context(), r))
	u.expect("restart store", 1, "holds back store-1")
}

func testBackup(u user) {
	u.replication("store")
	u.expect("backup store", 1, "name an S3 bucket with --bucket")
	for _, name := range []string{"near", "far"} {
		u.must(u.client.Create(u.Context(), &v1beta2.RedisBackupSchedule{ObjectMeta: named(name), Spec: v1beta2.RedisBackupScheduleSpec{
			Schedule: "@daily", RedisBackupSpec: v1beta2.RedisBackupSpec{
				Source: v1beta2.BackupSource{Kind: v1beta2.KindRedisReplication, Name: "store"},
				S3:     v1beta2.S3Location{Bucket: name, Prefix: "nightly", CredentialsSecret: "keys"},
				Job:    &v1beta2.BackupJob{ServiceAccountName: name},
			},
		}}))
	}
	u.expect("backup store", 1, "the schedules far, near use different S3 locations")
	u.expect("backup store --schedule other", 1, `no RedisBackupSchedule named "other"`)

	backup := &v1beta2.RedisBackup{}
	u.expectWhile("backup store --schedule far --prefix once --name now", 2, "what to do", func() {
		testenv.Eventually(u.T, func() error { return u.client.Get(u.Context(), client.ObjectKey{Name: "now"}, backup) })
		backup.Status.Conditions = []metav1.Condition{stalled}
		u.must(u.client.Status().Update(u.Context(), backup))
	})
	if diff := cmp.Diff(v1beta2.S3Location{Bucket: "far", Prefix: "once", CredentialsSecret: "keys"}, backup.Spec.S3); diff != "" {
		u.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(&v1beta2.BackupJob{ServiceAccountName: "far"}, backup.Spec.Job); diff != "" {
		u.Errorf("(-want +got):\n%s", diff)
	}
}
