//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// BenchmarkThroughput has one client load our pod and a bare one on the same node, in turns of 25 ms. It compares their
// rates pair by pair, and the CPU time that all processes of each pod have spent for a command.
func BenchmarkThroughput(b *testing.B) {
	kube := connect(b)
	within(b, kube, func(namespace string) {
		node := map[string]string{corev1.LabelHostname: "node-1"}
		ours := &v1beta2.Redis{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "ours"}}
		ours.Spec.KubernetesConfig.Image, ours.Spec.NodeSelector = "redis:8", node
		check(b, kube.Create(b.Context(), ours))
		bare := bareStatefulSet(namespace, "bare", 1)
		bare.Spec.Template.Spec.NodeSelector = node
		check(b, kube.Create(b.Context(), bare))
		startHammer(b, kube, namespace)
		kubectl(b, "wait", "-n", namespace, "redis/ours", "--for", "condition=Ready", "--timeout", "2m")
		awaitStatefulSets(b, kube, namespace)

		address := func(name string) string {
			var pod corev1.Pod
			check(b, kube.Get(b.Context(), client.ObjectKey{Namespace: namespace, Name: name}, &pod))
			return fmt.Sprint(pod.Status.PodIP, ":", v1beta2.RedisPort)
		}
		for _, load := range []workload{{"set", 50, 1, 100}, {"set", 50, 16, 100}, {"get", 50, 16, 100}} {
			oursBefore, bareBefore := podRunTime(b, "ours-0"), podRunTime(b, "bare-0")
			output := kubectl(b, "exec", "-n", namespace, "hammer", "--", "/hammer", "-address", address("ours-0"), "-baseline", address("bare-0"),
				"-command", load.command, "-pipeline", strconv.Itoa(load.pipeline), "-duration", "30s")
			var oursCommands, bareCommands, ratio, margin float64
			must[int](b)(fmt.Sscan(string(output), &oursCommands, &bareCommands, &ratio, &margin))
			oursCost := (podRunTime(b, "ours-0") - oursBefore).Seconds() / oursCommands
			bareCost := (podRunTime(b, "bare-0") - bareBefore).Seconds() / bareCommands

			name := fmt.Sprint(load.command, load.pipeline)
			b.ReportMetric(100*(ratio-1), "%rate/"+name)
			b.ReportMetric(100*margin, "%margin/"+name)
			b.ReportMetric(100*(oursCost/bareCost-1), "%cpu/"+name)
		}
	})
}

// podRunTime adds up the CPU time of a pod's agent, if it has one, and of its server.
func podRunTime(b *testing.B, pod string) (total time.Duration) {
	for _, pid := range processes("") {
		// A server writes its title over its environment, but each pod has a file with its name.
		hostname, err := os.ReadFile(fmt.Sprintf("/proc/%d/root/etc/hostname", pid))
		if err == nil && string(bytes.TrimSpace(hostname)) == pod {
			total += runTime(b, pid)
		}
	}
	if total == 0 {
		b.Fatalf("no process of pod %s was found", pod)
	}
	return total
}
