package charts

import (
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

// namespace holds one release, named r.
type namespace struct {
	*testing.T
	env   *testenv.Env
	name  string
	flags []string
}

// upgrade installs or upgrades the release, and returns its notes.
func (n namespace) upgrade(chart string, flags ...string) string {
	n.Helper()
	return run(n.T, "", append(append([]string{"helm", "upgrade", "r", chart, "--install"}, n.flags...), flags...)...)
}

func stored[T client.Object](n namespace, into T) T {
	n.Helper()
	check(n.T, n.env.Client.Get(n.Context(), client.ObjectKey{Namespace: n.name, Name: "r"}, into))
	return into
}

func TestOnAnAPIServer(t *testing.T) {
	t.Parallel()
	env := testenv.Start(t, testenv.WithWebhooks("../../config/webhook/manifests.yaml"))
	env.RunManager(t, v1beta2.SetupWebhooks)
	env.InstallPrometheusKind(t, "ServiceMonitor")
	kubeconfig := "--kubeconfig=" + env.Kubeconfig(t)
	inNamespace := func(name string, test func(namespace)) {
		t.Run(name, func(t *testing.T) {
			own := env.Namespace(t)
			test(namespace{t, env, own, []string{kubeconfig, "--namespace=" + own}})
		})
	}

	for chart := range charts {
		inNamespace(chart+" applies strictly with every value", func(n namespace) {
			manifests := template(n.T, chart, append(everyValue(chart), "--namespace="+n.name)...)
			run(n.T, manifests, "kubectl", kubeconfig, "--cache-dir=", "apply", "--validate=strict", "--server-side", "--dry-run=server", "--filename=-")
		})
	}
	inNamespace("a generated password stays", generatedPasswordStays)
	inNamespace("an Opstree replication keeps its clients", opstreeReplicationKeepsItsClients)
	inNamespace("an Opstree Cluster keeps its size", opstreeClusterKeepsItsSize)
}

func generatedPasswordStays(n namespace) {
	n.upgrade(root + "redis-replication")
	notes := n.upgrade(root+"redis-replication", "--set=sentinel.enabled=true")
	spec := stored(n, &v1beta2.RedisReplication{}).Spec
	if !spec.KubernetesConfig.RedisSecret.IsSet() || !spec.Sentinel.RedisSecret.IsSet() {
		n.Errorf("the passwords are %+v and %+v", spec.KubernetesConfig.RedisSecret, spec.Sentinel.RedisSecret)
	}
	for _, want := range []string{"r-master." + n.name + ".svc:6379", "get secret r-password", "r-s-hl:26379"} {
		if !strings.Contains(notes, want) {
			n.Errorf("the notes lack %q:\n%s", want, notes)
		}
	}
}

func opstreeReplicationKeepsItsClients(n namespace) {
	const chart, values = root + "redis-replication", "--set=sentinel.enabled=true,externalService.enabled=true"
	n.upgrade("testdata/old-release", "--set=kind=RedisReplication")
	for range 2 { // The second upgrade no longer starts from the other chart.
		notes := n.upgrade(chart, values)
		spec := stored(n, &v1beta2.RedisReplication{}).Spec
		if spec.KubernetesConfig.RedisSecret != nil || spec.Sentinel.RedisSecret != nil || !strings.Contains(notes, "there is no password") {
			n.Fatalf("the passwords are %+v and %+v, with notes:\n%s", spec.KubernetesConfig.RedisSecret, spec.Sentinel.RedisSecret, notes)
		}
		if spec.KubernetesConfig.Image != "quay.io/opstree/redis:v7.0.15" || spec.Sentinel.Image != "quay.io/opstree/redis-sentinel:v7.0.15" {
			n.Fatalf("the images are %s and %s", spec.KubernetesConfig.Image, spec.Sentinel.Image)
		}
	}
	n.upgrade(chart, values, "--set=redisReplication.redisSecret.generate=true")
	if !stored(n, &v1beta2.RedisReplication{}).Spec.KubernetesConfig.RedisSecret.IsSet() {
		n.Error("asking for a password gives none")
	}
}

func opstreeClusterKeepsItsSize(n namespace) {
	n.upgrade("testdata/old-release", "--set=kind=RedisCluster")
	for _, step := range []struct {
		size string
		want int32
	}{{"5", 3}, {"4", 4}} {
		n.upgrade(root+"redis-cluster", "--set=redisCluster.clusterSize="+step.size)
		if spec := stored(n, &v1beta2.RedisCluster{}).Spec; spec.Leaders() != step.want || spec.Followers() != step.want {
			n.Errorf("clusterSize %s gives %d leaders and %d followers, want %d", step.size, spec.Leaders(), spec.Followers(), step.want)
		}
	}
}
