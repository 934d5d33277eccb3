//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redistest"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// These benchmarks run the operator's program against a real API server of their own, with simulated pods.

// profiles has the operator sample its heap, which takes time and memory, and so spoils the figures.
var profiles = os.Getenv("BENCH_PROFILES") != ""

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
		"--metrics-bind-address", o.host+":8080", "--health-probe-bind-address", o.host+":8081")
	o.Env, o.Stderr = []string{"KUBECONFIG=" + kubeconfig, "POD_NAMESPACE=default", "INIT_CONTAINER_IMAGE=redis-operator"}, os.Stderr
	if profiles {
		o.Args = append(o.Args, "--pprof-bind-address", o.host+":6060")
		o.Env = append(o.Env, "GODEBUG=memprofilerate=8192")
	}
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

func (o operator) metrics() map[string]float64 {
	return sumMetrics(bytes.NewReader(must[[]byte](o.b)(o.get(":8080/metrics"))))
}

func (o operator) saveHeapProfile() {
	if profiles {
		saveProfile(o.b, "heap", must[[]byte](o.b)(o.get(":6060/debug/pprof/heap?gc=1")))
	}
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

// simulateAll creates instances, 16 at a time, and returns once their pods run.
func simulateAll(b *testing.B, kube client.WithWatch, namespace string, first, count int) []*simulatedGroup {
	groups := make([]*simulatedGroup, count)
	inParallel(b, count, func(i int) (err error) {
		groups[i], err = simulate(b.Context(), kube, namespace, first+i)
		return err
	})
	b.Cleanup(func() {
		for _, g := range groups {
			g.close()
		}
	})
	return groups
}

// launch returns once the instances are Ready.
func launch(b *testing.B, env *testenv.Env, namespace string, count int) []*simulatedGroup {
	groups := simulateAll(b, env.Client, namespace, 0, count)
	awaitReplications(b, env.Client, namespace, count)
	return groups
}

// BenchmarkSimulatedInstances includes a scrape of the metrics in the peak.
func BenchmarkSimulatedInstances(b *testing.B) {
	for _, count := range []int{100, 1000, 5000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			env := testenv.Start(b)
			o, began := startOperator(b, env), time.Now()
			launchInBatches(b, env, env.Namespace(b), count)
			b.ReportMetric(time.Since(began).Seconds(), "s/ready")
			metrics := o.metrics()
			b.ReportMetric(metrics["process_cpu_seconds_total"], "cpu-s")
			b.ReportMetric(metrics["controller_runtime_reconcile_total"]/float64(count), "reconciles/instance")
			b.ReportMetric(metrics["rest_client_requests_total"]/float64(count), "requests/instance")
			b.ReportMetric(memory(b, o.Process.Pid, "VmHWM"), "MiB/peak")
			b.ReportMetric(metrics["go_memstats_stack_inuse_bytes"]/(1<<20), "MiB/stacks")
			o.saveHeapProfile()
		})
	}
}

// BenchmarkSimulatedRest reads the memory after two minutes in which only the metrics are scraped.
func BenchmarkSimulatedRest(b *testing.B) {
	env := testenv.Start(b)
	o := startOperator(b, env)
	launch(b, env, env.Namespace(b), 40)
	for range 4 {
		o.metrics()
		time.Sleep(30 * time.Second)
	}
	b.ReportMetric(memory(b, o.Process.Pid, "VmRSS"), "MiB")
	b.ReportMetric(memory(b, o.Process.Pid, "RssFile"), "MiB/program")
	o.saveHeapProfile()
}

// BenchmarkSimulatedLostNode loses one of three nodes, and with it 100 primaries and 200 replicas of other instances. It
// times how long it takes until the last of the new primaries is promoted, and has the label of its Service.
func BenchmarkSimulatedLostNode(b *testing.B) {
	const lostNode = 0
	env := testenv.Start(b)
	o, namespace := startOperator(b, env), env.Namespace(b)
	groups := launch(b, env, namespace, 300)
	primaries := &corev1.PodList{}
	selected := []client.ListOption{client.InNamespace(namespace), client.MatchingLabels{v1beta2.LabelRedisRole: k8sutils.RolePrimary}}
	check(b, env.Client.List(b.Context(), primaries, selected...))
	fromNow := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: primaries.ResourceVersion}}
	ctx, cancel := context.WithTimeout(b.Context(), time.Minute)
	defer cancel()
	routed := must[watch.Interface](b)(env.Client.Watch(ctx, primaries, append(selected, fromNow)...))
	defer routed.Stop()

	cpuBefore := o.metrics()["process_cpu_seconds_total"]
	began := time.Now()
	failing := slices.DeleteFunc(slices.Clone(groups), func(g *simulatedGroup) bool { return !g.loseNode(lostNode) })
	for left := len(failing); left > 0; {
		event, isOpen := <-routed.ResultChan()
		if !isOpen {
			b.Fatalf("%d instances have not failed over", left)
		} else if event.Type == watch.Added {
			left--
		}
	}
	b.ReportMetric(time.Since(began).Seconds(), "s/last-routed")
	b.ReportMetric(o.metrics()["process_cpu_seconds_total"]-cpuBefore, "cpu-s")
	var took []time.Duration
	for _, g := range failing {
		took = append(took, g.promotedAt().Sub(began))
	}
	if slices.Min(took) < 0 {
		b.Fatal("a pod got the primary's label, and was not promoted")
	}
	b.ReportMetric(slices.Min(took).Seconds(), "s/first-promoted")
	b.ReportMetric(slices.Max(took).Seconds(), "s/last-promoted")
	b.ReportMetric(float64(len(failing)), "failovers")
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
	namespace := env.Namespace(b)
	groups := launch(b, env, namespace, 22)
	wakeUp := client.RawPatch(types.MergePatchType, []byte(`{"metadata": {"annotations": {"example.com/edited": "true"}}}`))
	failOver := func(g *simulatedGroup) (took time.Duration) {
		began := time.Now()
		g.crashPrimary()
		await(b, 5*time.Millisecond, func() error {
			if took = g.promotedAt().Sub(began); took < 0 {
				return errors.New("no replica was promoted")
			}
			return nil
		})
		return took
	}
	b.ReportMetric(failOver(groups[0]).Seconds(), "s/alone")
	for _, g := range groups[2:] {
		for _, p := range g.pods {
			p.isSilent.Store(true)
		}
		check(b, env.Client.Patch(b.Context(), replication(namespace, g.name), wakeUp))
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
			b.ReportMetric(o.metrics()["go_goroutines"], fmt.Sprintf("goroutines/%d", cycles))
			b.ReportMetric(o.metrics()["process_open_fds"], fmt.Sprintf("files/%d", cycles))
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
