//go:build bench

// Package bench measures what the operator and the agent cost. docs/figures.md has the results.
package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

const patience = 8 * time.Minute

func must[T any](b *testing.B) func(T, error) T {
	return func(value T, err error) T {
		b.Helper()
		check(b, err)
		return value
	}
}

func check(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func await(b *testing.B, period time.Duration, done func() error) {
	b.Helper()
	_, err := backoff.Retry(b.Context(), func() (struct{}, error) { return struct{}{}, done() },
		backoff.WithBackOff(backoff.NewConstantBackOff(period)), backoff.WithMaxElapsedTime(patience))
	check(b, err)
}

// memory returns a line of /proc/PID/status, such as VmRSS, in MiB.
func memory(b *testing.B, pid int, line string) float64 {
	_, rest, _ := strings.Cut(string(must[[]byte](b)(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), line+":")
	return must[float64](b)(strconv.ParseFloat(strings.Fields(rest)[0], 64)) / 1024
}

// processes returns the IDs of those whose command line starts so. The local cluster's are visible on this machine.
func processes(prefix string) (pids []int) {
	paths, _ := filepath.Glob("/proc/[0-9]*/cmdline")
	for _, path := range paths {
		if line, err := os.ReadFile(path); err == nil && bytes.HasPrefix(line, []byte(prefix)) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// sumMetrics adds up the series of each name.
func sumMetrics(text io.Reader) map[string]float64 {
	sums := map[string]float64{}
	for lines := bufio.NewScanner(text); lines.Scan(); {
		line := lines.Text()
		if value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64); err == nil {
			sums[line[:strings.IndexAny(line, "{ ")]] += value
		}
	}
	return sums
}

func saveProfile(b *testing.B, kind string, content []byte) {
	dir := filepath.Join("..", "..", "bin", "profiles")
	check(b, os.MkdirAll(dir, 0o755))
	check(b, os.WriteFile(filepath.Join(dir, strings.ReplaceAll(b.Name(), "/", "-")+"."+kind+".pprof"), content, 0o644))
}

func newNamespace(b *testing.B, kube client.Client) *corev1.Namespace {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-"}}
	check(b, kube.Create(b.Context(), namespace))
	return namespace
}

func replication(namespace, name string) *v1beta2.RedisReplication {
	resource := &v1beta2.RedisReplication{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	resource.Spec.ClusterSize, resource.Spec.KubernetesConfig.Image = 3, "redis:8"
	return resource
}

func awaitReplications(b *testing.B, kube client.Client, namespace string, count int) {
	await(b, max(100*time.Millisecond, time.Duration(count)*3*time.Millisecond), func() error {
		var list v1beta2.RedisReplicationList
		err, ready, example := kube.List(b.Context(), &list, client.InNamespace(namespace)), 0, ""
		for _, resource := range list.Items {
			if condition := meta.FindStatusCondition(resource.Status.Conditions, v1beta2.ConditionReady); condition != nil && condition.Status == metav1.ConditionTrue {
				ready++
			} else if condition != nil {
				example = condition.Message
			}
		}
		if err == nil && ready != count {
			err = fmt.Errorf("%d of %d are Ready; one says: %s", ready, count, example)
		}
		return err
	})
}
