//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/testenv"
)

// These benchmarks run the operator's program against a real API server of their own, with simulated pods.

type operator struct {
	*exec.Cmd
	b    *testing.B
	host string
}

func startOperator(b *testing.B, env *testenv.Env) operator {
	kubeconfig := filepath.Join(b.TempDir(), "kubeconfig")
	check(b, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"bench": {Server: env.Config.Host, CertificateAuthorityData: env.Config.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"bench": {ClientCertificateData: env.Config.CertData, ClientKeyData: env.Config.KeyData}},
		Contexts:  map[string]*clientcmdapi.Context{"bench": {Cluster: "bench", AuthInfo: "bench"}}, CurrentContext: "bench",
	}, kubeconfig))
	o := operator{b: b, host: redistest.Host()}
	o.Cmd = exec.CommandContext(b.Context(), "../../bin/image/operator", "--leader-elect", "--enable-webhooks=false", "--zap-log-level=error",
		"--metrics-bind-address", o.host+":8080", "--health-probe-bind-address", o.host+":8081", "--pprof-bind-address", o.host+":6060")
	o.Env, o.Stderr = []string{"KUBECONFIG=" + kubeconfig, "POD_NAMESPACE=default", "INIT_CONTAINER_IMAGE=redis-operator"}, os.Stderr
	check(b, o.Start())
	b.Cleanup(func() { _ = o.Wait() })
	await(b, 50*time.Millisecond, func() error {
		_, err := o.get(":8081/readyz")
		return err
	})
	return o
}

func (o operator) get(path string) ([]byte, error) {
	response, err := http.Get("http://" + o.host + path)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

func (o operator) metric(name string) float64 {
	return sumMetrics(bytes.NewReader(must[[]byte](o.b)(o.get(":8080/metrics"))))[name]
}

func (o operator) stop() {
	check(o.b, cmp.Or(o.Process.Signal(syscall.SIGTERM), o.Wait()))
}

func inParallel(b *testing.B, count int, do func(i int) error) {
	var group errgroup.Group
	group.SetLimit(16)
	for i := range count {
		group.Go(func() error { return do(i) })
	}
	check(b, group.Wait())
}

// launch returns once the instances are Ready.
func launch(b *testing.B, env *testenv.Env, namespace string, count int) []*simulatedGroup {
	groups := make([]*simulatedGroup, count)
	inParallel(b, count, func(i int) error {
		resource := replication(namespace, "r"+strconv.Itoa(i))
		err := env.Client.Create(b.Context(), resource)
		for ticks := time.Tick(50 * time.Millisecond); err == nil && groups[i] == nil; <-ticks {
			groups[i], err = simulate(b.Context(), env.Client, client.ObjectKeyFromObject(resource))
			err = client.IgnoreNotFound(err)
		}
		return err
	})
	b.Cleanup(func() {
		for _, g := range groups {
			g.close()
		}
	})
	awaitReplications(b, env.Client, namespace, count)
	return groups
}

func BenchmarkSimulatedInstances(b *testing.B) {
	for _, count := range []int{100, 1000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			env := testenv.Start(b)
			o, began := startOperator(b, env), time.Now()
			launch(b, env, env.Namespace(b), count)
			b.ReportMetric(time.Since(began).Seconds(), "s/ready")
			b.ReportMetric(o.metric("process_cpu_seconds_total"), "cpu-s")
			b.ReportMetric(memory(b, o.Process.Pid, "VmHWM"), "MiB/peak")
			saveProfile(b, "heap", must[[]byte](b)(o.get(":6060/debug/pprof/heap")))
		})
	}
}

func BenchmarkSimulatedUnrelatedObjects(b *testing.B) {
	env := testenv.Start(b)
	peak := func() float64 { // Of a start, up to the first instance being Ready.
		o := startOperator(b, env)
		defer o.stop()
		launch(b, env, env.Namespace(b), 1)
		return memory(b, o.Process.Pid, "VmHWM")
	}
	b.ReportMetric(peak(), "MiB/without")
	namespace := env.Namespace(b)
	inParallel(b, 12_000, func(i int) error {
		meta := metav1.ObjectMeta{Namespace: namespace, Name: "unrelated-" + strconv.Itoa(i)}
		if i < 2000 {
			return env.Client.Create(b.Context(), &corev1.Secret{ObjectMeta: meta, Data: map[string][]byte{"blob": make([]byte, 100<<10)}})
		}
		return env.Client.Create(b.Context(), &corev1.Pod{ObjectMeta: meta, Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "app", Image: "app"}}}})
	})
	b.ReportMetric(peak(), "MiB/with")
}

func BenchmarkSimulatedFailoverBesideSilentInstances(b *testing.B) {
	env := testenv.Start(b)
	startOperator(b, env)
	groups := launch(b, env, env.Namespace(b), 22)
	failOver := func(g *simulatedGroup) (took time.Duration) {
		began := time.Now()
		g.change(func() { g.exited = g.primary })
		await(b, 5*time.Millisecond, func() error {
			g.mutex.Lock()
			defer g.mutex.Unlock()
			if took = g.promoted.Sub(began); took < 0 {
				return errors.New("no replica was promoted")
			}
			return nil
		})
		return took
	}
	b.ReportMetric(failOver(groups[0]).Seconds(), "s/alone")
	for _, g := range groups[2:] {
		g.change(func() { g.silent = true })
	}
	b.ReportMetric(failOver(groups[1]).Seconds(), "s/beside-20-silent")
}

func BenchmarkSimulatedChurn(b *testing.B) {
	env := testenv.Start(b)
	o := startOperator(b, env)
	for cycles := 10; cycles <= 200; cycles += 10 {
		namespace := env.Namespace(b)
		groups := launch(b, env, namespace, 10)
		check(b, env.Client.DeleteAllOf(b.Context(), replication("", ""), client.InNamespace(namespace)))
		for _, g := range groups {
			g.close()
		}
		if cycles == 10 || cycles == 200 {
			time.Sleep(time.Second) // What has not ended by then counts as a leak.
			b.ReportMetric(o.metric("go_goroutines"), fmt.Sprintf("goroutines/%d", cycles))
			b.ReportMetric(o.metric("process_open_fds"), fmt.Sprintf("files/%d", cycles))
		}
	}
}

func BenchmarkSimulatedLeadership(b *testing.B) {
	env := testenv.Start(b)
	holderOtherThan := func(old string) (holder string) {
		await(b, 10*time.Millisecond, func() error {
			var leases coordinationv1.LeaseList
			if err := env.Client.List(b.Context(), &leases, client.InNamespace("default")); err != nil || len(leases.Items) == 0 {
				return cmp.Or(err, errors.New("there is no Lease"))
			}
			if holder = *leases.Items[0].Spec.HolderIdentity; holder == "" || holder == old {
				return errors.New("no other replica leads")
			}
			return nil
		})
		return holder
	}
	leader, holder := startOperator(b, env), holderOtherThan("")
	var longest time.Duration
	for range 10 {
		standby, began := startOperator(b, env), time.Now()
		leader.stop()
		leader, holder = standby, holderOtherThan(holder)
		longest = max(longest, time.Since(began))
	}
	b.ReportMetric(longest.Seconds(), "s/longest-of-10")
}
