//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// These benchmarks time the commands that users type, at a usual size and at ten times that. Each instance is the release
// "data" of its chart, with default values but for the size.

// session runs a user's commands in one namespace.
type session struct {
	b         *testing.B
	namespace string
	// kind is that of the instance, as kubectl takes it.
	kind string
}

// atTwoSizes runs measure in a new namespace for each size, with the plugin on PATH.
func atTwoSizes(b *testing.B, kind string, usual int, measure func(s session, size int)) {
	kube, bin := connect(b), b.TempDir()
	check(b, exec.CommandContext(b.Context(), "go", "build", "-o", bin, "../../cmd/kubectl-redis").Run())
	b.Setenv("PATH", bin+string(filepath.ListSeparator)+os.Getenv("PATH"))
	for _, size := range []int{usual, 10 * usual} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			within(b, kube, func(namespace string) { measure(session{b, namespace, kind}, size) })
		})
	}
}

// run takes a command whose arguments have no spaces.
func (s session) run(line string) {
	s.b.Helper()
	words := strings.Fields(line)
	afterVerb := 2
	if words[1] == "redis" { // kubectl passes no flag that comes before a plugin's name.
		afterVerb = 3
	}
	arguments := append(words[1:afterVerb:afterVerb], "--namespace", s.namespace)
	output, err := exec.CommandContext(s.b.Context(), words[0], append(arguments, words[afterVerb:]...)...).CombinedOutput()
	if err != nil {
		s.b.Fatalf("%.200s: %v\n%s", line, err, output)
	}
}

func (s session) time(name string, lines ...string) {
	s.b.Helper()
	began := time.Now()
	for _, line := range lines {
		s.run(line)
	}
	s.b.ReportMetric(time.Since(began).Seconds(), "s/"+name)
}

// timeHelm installs or upgrades the release, and waits until the instance is Ready with its new spec.
func (s session) timeHelm(name, flags string) {
	s.b.Helper()
	chart := "../../charts/" + strings.Replace(s.kind, "redis", "redis-", 1)
	s.time(name, fmt.Sprint("helm upgrade --install --reuse-values data ", chart, " ", flags),
		fmt.Sprint("kubectl wait --for=condition=Ready --timeout=10m ", s.kind, "/data"))
}

func (s session) startStore() {
	await(s.b, 100*time.Millisecond, func() error {
		return exec.CommandContext(s.b.Context(), "kubectl", "get", "-n", s.namespace, "serviceaccount/default").Run()
	})
	s.run("kubectl apply --filename ../e2e/shared/seaweedfs.yaml")
	s.run("kubectl wait --for=condition=Ready --timeout=2m pod/store")
	kubectl(s.b, "exec", "-n", s.namespace, "store", "--", "sh", "-c",
		"echo s3.bucket.create -name backups | weed shell -master 127.0.0.1:9333 -filer 127.0.0.1:8888")
}

func (s session) timeBackupAndRestore() {
	s.time("backup", "kubectl redis backup data --bucket backups --endpoint http://store:8333 --credentials-secret s3-credentials")
	backup := kubectl(s.b, "get", "-n", s.namespace, "redisbackups", "-o", "jsonpath={.items[0].metadata.name}")
	s.time("restore", "kubectl redis restore data --yes --backup "+string(backup), "kubectl wait --for=condition=Ready --timeout=10m "+s.kind+"/data")
}

func (s session) timeInspection() {
	s.time("status", "kubectl redis status data")
	s.time("cli", "kubectl redis cli data ping")
	s.time("report", "kubectl redis report data --file "+filepath.Join(s.b.TempDir(), "report.tar.gz"))
}

func BenchmarkFeaturesByPods(b *testing.B) {
	atTwoSizes(b, "redisreplication", 3, func(s session, pods int) {
		s.timeHelm("install", fmt.Sprint("--set redisReplication.clusterSize=", pods))
		s.timeInspection()
		s.time("switchover", "kubectl redis switchover data")
		s.time("restart", "kubectl redis restart data")
	})
}

func BenchmarkFeaturesByShards(b *testing.B) {
	atTwoSizes(b, "rediscluster", 3, func(s session, shards int) {
		s.startStore()
		s.timeHelm("install", fmt.Sprint("--set redisCluster.clusterSize=", shards))
		s.run("kubectl redis cli data -- --cluster check 127.0.0.1:6379")
		s.timeInspection()
		s.timeBackupAndRestore()
		s.timeHelm("add-shard", fmt.Sprint("--set redisCluster.clusterSize=", shards+1))
	})
}

// timeData times what moves the data of a replication.
func (s session) timeData(keys, valueBytes int) {
	s.startStore()
	s.timeHelm("install", "")
	s.fill(keys, valueBytes)
	s.time("switchover", "kubectl redis switchover data")
	s.timeBackupAndRestore()
	s.timeHelm("add-replica", "--set redisReplication.clusterSize=4")
}

// fill writes values of random hexadecimal digits, in scripts of about a megabyte.
func (s session) fill(keys, valueBytes int) {
	const script = `local first = redis.call('dbsize')
		for key = first, first + ARGV[1] - 1 do
			local parts = {}
			for part = 1, ARGV[2] / 40 do parts[part] = redis.sha1hex(key .. ':' .. part) end
			redis.call('set', 'key:' .. key, table.concat(parts))
		end`
	keysAtOnce := max(1, 1_000_000/valueBytes)
	kubectl(s.b, "redis", "cli", "-n", s.namespace, "data", "--", "-e", "-r", fmt.Sprint(keys/keysAtOnce), "eval", script, "0", fmt.Sprint(keysAtOnce), fmt.Sprint(valueBytes))
}

func BenchmarkFeaturesByKeys(b *testing.B) {
	atTwoSizes(b, "redisreplication", 200_000, func(s session, keys int) { s.timeData(keys, 80) })
}

func BenchmarkFeaturesByValueMegabytes(b *testing.B) {
	atTwoSizes(b, "redisreplication", 2, func(s session, megabytes int) { s.timeData(10, megabytes*1_000_000) })
}

// numbered returns a flag that sets so many values, whose paths are format with a number in it.
func numbered(format string, count int) string {
	values := make([]string, count)
	for i := range values {
		values[i] = fmt.Sprintf(format, i)
	}
	return "--set " + strings.Join(values, ",")
}

func BenchmarkFeaturesByLabels(b *testing.B) {
	atTwoSizes(b, "redisreplication", 24, func(s session, labels int) {
		s.timeHelm("install", numbered("labels.team-%d=shop", labels)+" "+numbered("annotations.note-%d=text", labels))
		s.time("change", "kubectl label redisreplication/data --overwrite team-0=cart",
			"kubectl wait --for=jsonpath={.metadata.labels.team-0}=cart pod/data-0 pod/data-1 pod/data-2 service/data-master")
	})
}

func BenchmarkFeaturesByChartUsers(b *testing.B) {
	atTwoSizes(b, "redisreplication", 20, func(s session, users int) {
		s.timeHelm("install", numbered("users.app-%[1]d.rules={~app-%[1]d:*,+@read}", users))
		// Not kubectl wait, which takes a fifth of a second for each object.
		kube, began := connect(s.b), time.Now()
		await(s.b, 100*time.Millisecond, func() error { return checkUsersReady(s.b, kube, s.namespace) })
		s.b.ReportMetric(time.Since(began).Seconds(), "s/users-ready")
	})
}
