//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"text/tabwriter"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const gateSamples = 3

// way is how clients reach the primary. All go through its Service.
type way struct {
	name string
	port int
	wait string
}

var ways = []way{
	{"direct", agentapi.DirectPort(v1beta2.RedisPort), ""},
	{"gate", v1beta2.RedisPort, ""},
	{"WAIT after", agentapi.DirectPort(v1beta2.RedisPort), "after"},
	{"WAIT pipelined", agentapi.DirectPort(v1beta2.RedisPort), "pipelined"},
}

type workload struct {
	command                     string
	connections, pipeline, size int
}

func workloads() (all []workload) {
	const small, large = 100, 100_000
	for _, command := range []string{"set", "get"} {
		for _, connections := range []int{1, 50, 1000} {
			all = append(all, workload{command, connections, 1, small}, workload{command, connections, 16, small}, workload{command, connections, 1, large})
		}
		all = append(all, workload{command, 1, 16, large}, workload{command, 50, 16, large})
	}
	return all
}

// BenchmarkGate compares clients of the gate with direct ones, and with those that send WAIT, on one synchronous
// replication. The ways take turns, and each figure is a median.
func BenchmarkGate(b *testing.B) {
	kube := connect(b)
	within(b, kube, func(namespace string) {
		resource := replication(namespace, "store")
		resource.Spec.Durability = v1beta2.Synchronous
		// Writers that nothing holds back would otherwise outrun the replicas, and cause full syncs.
		resource.Spec.RedisConfig = &v1beta2.RedisConfig{DynamicConfig: []string{"client-output-buffer-limit replica 0 0 0"}}
		check(b, kube.Create(b.Context(), resource))
		startHammer(b, kube, namespace)
		awaitReplications(b, kube, namespace, 1)
		measureIdleConnections(b, namespace)

		table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
		fmt.Fprint(table, "\nCOMMAND\tCONNECTIONS\tPIPELINE\tBYTES")
		for _, w := range ways {
			fmt.Fprint(table, "\t", strings.ToUpper(w.name))
		}
		for _, load := range workloads() {
			fmt.Fprintf(table, "\n%s\t%d\t%d\t%d", load.command, load.connections, load.pipeline, load.size)
			for _, samples := range sampleWays(b, namespace, load) {
				slices.SortFunc(samples, func(x, y sample) int { return x.rate - y.rate })
				median := samples[len(samples)/2]
				fmt.Fprintf(table, "\t%d/s %v", median.rate, median.latency)
			}
		}
		fmt.Fprintln(table)
		check(b, table.Flush())
	})
}

type sample struct {
	rate    int
	latency time.Duration
}

func sampleWays(b *testing.B, namespace string, load workload) [][]sample {
	compared := ways
	if load.command == "get" {
		compared = ways[:2]
	}
	samples := make([][]sample, len(compared))
	for range gateSamples {
		for i, w := range compared {
			var s sample
			output := kubectl(b, hammer(namespace, w, load, time.Second)...)
			var microseconds int
			must[int](b)(fmt.Sscan(string(output), &s.rate, &microseconds))
			s.latency = time.Duration(microseconds) * time.Microsecond
			samples[i] = append(samples[i], s)
		}
	}
	return samples
}

// hammer returns the arguments of kubectl.
func hammer(namespace string, w way, load workload, duration time.Duration) []string {
	return []string{
		"exec", "-n", namespace, "hammer", "--", "/hammer", "-address", fmt.Sprint("store-master:", w.port), "-wait", w.wait,
		"-command", load.command, "-connections", strconv.Itoa(load.connections), "-pipeline", strconv.Itoa(load.pipeline),
		"-size", strconv.Itoa(load.size), "-duration", duration.String(),
	}
}

func startHammer(b *testing.B, kube client.Client, namespace string) {
	run := func(name string, args ...string) {
		command := exec.CommandContext(b.Context(), name, args...)
		command.Env, command.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
		check(b, command.Run())
	}
	root, image := b.TempDir(), "hammer:"+namespace
	check(b, os.Chmod(root, 0o755))
	run("go", "build", "-o", filepath.Join(root, "hammer"), "./hammer")
	run("../localcluster/cluster", "push", image, root, "--entrypoint", "/hammer", "--user", "65532")
	check(b, kube.Create(b.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "hammer"},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "hammer", Image: image}}},
	}))
	kubectl(b, "wait", "-n", namespace, "pod/hammer", "--for", "condition=Ready", "--timeout", "2m")
}

func measureIdleConnections(b *testing.B, namespace string) {
	largest := func() (mebibytes float64) {
		for _, pid := range processes(agentProgram) {
			mebibytes = max(mebibytes, memory(b, pid, "VmRSS"))
		}
		return mebibytes
	}
	before := largest()
	idle := exec.CommandContext(b.Context(), "kubectl", hammer(namespace, ways[1], workload{"idle", 1000, 1, 100}, 3*time.Second)...)
	output := must[io.ReadCloser](b)(idle.StdoutPipe())
	check(b, idle.Start())
	must[string](b)(bufio.NewReader(output).ReadString('\n'))
	b.ReportMetric(largest()-before, "MiB/1000-idle-connections")
	check(b, idle.Wait())
}
