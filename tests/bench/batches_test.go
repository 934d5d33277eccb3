//go:build bench

package bench

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

const (
	// batchSize is how many instances one process simulates. Each takes nine open files.
	batchSize = 1000
	// batchVariable tells such a process its namespace, its first instance and their number.
	batchVariable = "SIMULATED_BATCH"
	batchIsUp     = "the pods run"
)

// launchInBatches is launch for more instances than one process may have sockets for.
func launchInBatches(b *testing.B, env *testenv.Env, namespace string, count int) {
	for first := 0; first < count; first += batchSize {
		batch := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkBatchOfPods$", "-test.benchtime=1x")
		batch.Env = []string{"KUBECONFIG=" + env.Kubeconfig(b), fmt.Sprintf("%s=%s %d %d", batchVariable, namespace, first, min(batchSize, count-first))}
		batch.Stderr = os.Stderr
		must[io.WriteCloser](b)(batch.StdinPipe())
		lines := bufio.NewScanner(must[io.ReadCloser](b)(batch.StdoutPipe()))
		check(b, batch.Start())
		b.Cleanup(func() { _ = batch.Wait() })
		for output := ""; lines.Text() != batchIsUp; output += lines.Text() + "\n" {
			if !lines.Scan() {
				b.Fatalf("a batch of pods has ended:\n%s", output)
			}
		}
	}
	awaitReplications(b, env.Client, namespace, count)
}

// BenchmarkBatchOfPods is the process that launchInBatches starts. It ends with its parent.
func BenchmarkBatchOfPods(b *testing.B) {
	var namespace string
	var first, count int
	if _, err := fmt.Sscan(os.Getenv(batchVariable), &namespace, &first, &count); err != nil {
		b.Skip("only another benchmark runs this")
	}
	scheme := runtime.NewScheme()
	check(b, clientgoscheme.AddToScheme(scheme))
	check(b, v1beta2.AddToScheme(scheme))
	kube := must[client.WithWatch](b)(client.NewWithWatch(ctrl.GetConfigOrDie(), client.Options{Scheme: scheme}))
	simulateAll(b, kube, namespace, first, count)
	fmt.Println("\n" + batchIsUp)
	_, _ = io.Copy(io.Discard, os.Stdin)
}
