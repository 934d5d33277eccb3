//go:build bench

package plugin_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/internal/plugin"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// runsPerCommand is how often each command is timed. The median is reported.
const runsPerCommand = 3

type bench struct {
	*testing.B
	client    client.Client
	namespace string
}

func (b bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// run fails unless a command line succeeds and prints the text.
func (b bench) run(line, text string) {
	b.Helper()
	var output, progress strings.Builder
	streams := genericiooptions.IOStreams{In: strings.NewReader(""), Out: &output, ErrOut: &progress}
	code := plugin.Run(b.Context(), strings.Fields("-n "+b.namespace+" "+line), streams)
	if code != 0 || !strings.Contains(progress.String()+output.String(), text) {
		b.Fatalf("%s: want %q, got code %d and:\n%s%.2000q", line, text, code, &progress, &output)
	}
}

func (b bench) measure(name, line, text string) {
	b.Run(name, func(own *testing.B) {
		var took []time.Duration
		for range runsPerCommand {
			start := time.Now()
			bench{own, b.client, b.namespace}.run(line, text)
			took = append(took, time.Since(start))
		}
		slices.Sort(took)
		own.ReportMetric(0, "ns/op")
		own.ReportMetric(took[len(took)/2].Seconds(), "s")
	})
}

// inParallel calls create for each number from the first up to the end.
func (b bench) inParallel(first, end int, create func(int) error) {
	var calls errgroup.Group
	calls.SetLimit(8)
	for i := first; i < end; i++ {
		calls.Go(func() error { return create(i) })
	}
	b.must(calls.Wait())
}

// BenchmarkPluginFleet has all instances in one namespace of an API server with no nodes. Each has a StatefulSet, a pod, a
// schedule and two backups.
func BenchmarkPluginFleet(t *testing.B) {
	env := testenv.Start(t)
	t.Setenv("KUBECONFIG", env.Kubeconfig(t))
	t.Setenv("KUBECACHEDIR", t.TempDir())
	b := bench{B: t, namespace: env.Namespace(t)}
	b.client = client.NewNamespacedClient(env.Client, b.namespace)
	existing := 0
	for _, size := range []int{100, 1000} {
		b.inParallel(existing, size, b.createIdleInstance)
		existing = size
		total := humanize.Comma(int64(size)) + " instances"
		b.measure(fmt.Sprint("status-A/", size), "status -A", total)
		b.measure(fmt.Sprint("status/", size), "status", total)
		b.measure(fmt.Sprint("status-name/", size), "status store7", "store7-0")
		b.measure(fmt.Sprint("report/", size), "report -f -", total)
		b.measure(fmt.Sprint("report-name/", size), "report store7 -f -", "1 instance")
	}
}

func (b bench) createIdleInstance(number int) error {
	name := fmt.Sprint("store", number)
	r := &v1beta2.RedisReplication{ObjectMeta: named(name), Spec: v1beta2.RedisReplicationSpec{ClusterSize: 1, CommonSpec: common}}
	if err := b.client.Create(b.Context(), r); err != nil {
		return err
	}
	r.Default()
	set := k8sutils.Describe(r, k8sutils.Platform{AgentImage: "operator"})[0].StatefulSet(agentapi.Settings{})
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Name = name + "-0"
	spec := v1beta2.RedisBackupSpec{Source: v1beta2.BackupSource{Kind: v1beta2.KindRedisReplication, Name: name}, S3: v1beta2.S3Location{Bucket: "backups"}}
	objects := []client.Object{pod, set, &v1beta2.RedisBackupSchedule{
		ObjectMeta: named(name), Spec: v1beta2.RedisBackupScheduleSpec{Schedule: "@daily", RedisBackupSpec: spec},
	}}
	for _, suffix := range []string{"-a", "-b"} {
		objects = append(objects, &v1beta2.RedisBackup{
			ObjectMeta: metav1.ObjectMeta{Name: name + suffix, Labels: map[string]string{v1beta2.LabelSchedule: name}}, Spec: spec,
		})
	}
	for _, object := range objects {
		if err := b.client.Create(b.Context(), object); err != nil {
			return err
		}
	}
	return nil
}

// onCluster makes a namespace in the cluster of KUBECONFIG, which must run the operator.
func onCluster(t *testing.B) bench {
	b := bench{B: t}
	scheme := runtime.NewScheme()
	b.must(errors.Join(clientgoscheme.AddToScheme(scheme), v1beta2.AddToScheme(scheme)))
	admin, err := client.New(config.GetConfigOrDie(), client.Options{Scheme: scheme})
	b.must(err)
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "bench-plugin-"}}
	b.must(admin.Create(b.Context(), namespace))
	b.Cleanup(func() { b.must(admin.Delete(context.Background(), namespace)) })
	b.client, b.namespace = client.NewNamespacedClient(admin, namespace.Name), namespace.Name
	return b
}

// await reads an object until it passes a test.
func (b bench) await(object client.Object, passes func() bool) {
	b.Helper()
	testenv.Eventually(b.B, func() error {
		if err := b.client.Get(b.Context(), client.ObjectKeyFromObject(object), object); err != nil || passes() {
			return err
		}
		return fmt.Errorf("%s is not ready: %+v", object.GetName(), object)
	})
}

func (b bench) awaitReady(in v1beta2.Instance) {
	b.await(in, func() bool {
		return in.Common().ObservedGeneration == in.GetGeneration() && meta.IsStatusConditionTrue(in.Common().Conditions, v1beta2.ConditionReady)
	})
}

// BenchmarkPluginPods asks the real pods of one replication.
func BenchmarkPluginPods(t *testing.B) {
	b := onCluster(t)
	for _, size := range []int32{3, 30} {
		name := fmt.Sprint("store", size)
		r := &v1beta2.RedisReplication{ObjectMeta: named(name), Spec: v1beta2.RedisReplicationSpec{ClusterSize: size, CommonSpec: common}}
		b.must(b.client.Create(b.Context(), r))
		b.awaitReady(r)
		b.measure(fmt.Sprint("status/", size), "status "+name, "MiB")
		b.measure(fmt.Sprint("report/", size), "report -f - "+name, "Not collected: 0 items")
		b.measure(fmt.Sprint("cli/", size), "cli "+name+" ping", "PONG")
	}
}

// BenchmarkPluginStore reads a real S3 server, in which the first backup of a continuous schedule has been copied.
func BenchmarkPluginStore(t *testing.B) {
	b := onCluster(t)
	r := &v1beta2.Redis{ObjectMeta: named("shop"), Spec: v1beta2.RedisSpec{CommonSpec: common}}
	b.must(b.client.Create(b.Context(), r))
	b.awaitReady(r)
	store := b.startStore()
	schedule := &v1beta2.RedisBackupSchedule{ObjectMeta: named("always")}
	schedule.Spec.Schedule, schedule.Spec.Continuous = "@yearly", true
	schedule.Spec.Source = v1beta2.BackupSource{Kind: v1beta2.KindRedis, Name: r.Name}
	schedule.Spec.S3 = v1beta2.S3Location{Endpoint: "http://store:8333", Bucket: "backups", CredentialsSecret: "s3-credentials"}
	b.must(b.client.Create(b.Context(), schedule))
	b.await(schedule, func() bool { return len(schedule.Status.Recoverable) > 0 && schedule.Status.LastSuccessTime != nil })
	first := &v1beta2.RedisBackup{}
	b.must(b.client.Get(b.Context(), key(schedule.Status.LastSuccessfulBackup), first))
	download, err := store.GetObject(b.Context(), "backups", first.Status.Folder+"/manifest.json", minio.GetObjectOptions{})
	b.must(err)
	manifest, err := io.ReadAll(download)
	b.must(err)

	existing := 1
	for _, size := range []int{10, 100, 1000} {
		b.inParallel(existing, size, func(i int) error {
			name := "always-" + time.Unix(int64(i)*3600, 0).UTC().Format(backupapi.DueFormat)
			file := path.Join(b.namespace, name, path.Base(first.Status.Folder), "manifest.json")
			_, err := store.PutObject(b.Context(), "backups", file, bytes.NewReader(manifest), int64(len(manifest)), minio.PutObjectOptions{})
			return err
		})
		existing = size
		b.measure(fmt.Sprint("backups/", size), "backups shop", humanize.Comma(int64(size))+" backups")
		b.measure(fmt.Sprint("restore-folder/", size), "restore shop --dry-run --folder "+first.Status.Folder, "0 keys")
		moment := schedule.Status.Recoverable[0].From.UTC().Format(time.RFC3339)
		b.measure(fmt.Sprint("restore-time/", size), "restore shop --dry-run --time "+moment, "as it was at that time")
	}
}

// startStore runs the S3 server of the end-to-end suites, with an empty bucket.
func (b bench) startStore() *minio.Client {
	manifests, err := os.ReadFile("../../tests/e2e/shared/seaweedfs.yaml")
	b.must(err)
	for manifest := range strings.SplitSeq(string(manifests), "\n---\n") {
		object := &unstructured.Unstructured{}
		b.must(yaml.Unmarshal([]byte(manifest), object))
		b.must(b.client.Create(b.Context(), object))
	}
	pod, keys := &corev1.Pod{ObjectMeta: named("store")}, &corev1.Secret{}
	b.await(pod, func() bool { return len(pod.Status.ContainerStatuses) > 0 && pod.Status.ContainerStatuses[0].Ready })
	b.must(b.client.Get(b.Context(), key("s3-credentials"), keys))
	store, err := minio.New(b.forward("pod/store", 8333), &minio.Options{
		Creds:     credentials.NewStaticV4(string(keys.Data[backupapi.EnvAccessKey]), string(keys.Data[backupapi.EnvSecretKey]), ""),
		Transport: &http.Transport{},
	})
	b.must(err)
	testenv.Eventually(b.B, func() error { // The port opens before the server can store anything.
		made := store.MakeBucket(b.Context(), "backups", minio.MakeBucketOptions{})
		if _, err := store.PutObject(b.Context(), "backups", "probe", strings.NewReader("a"), 1, minio.PutObjectOptions{}); err != nil {
			return errors.Join(made, err)
		}
		return nil
	})
	return store
}

// forward returns a loopback address that leads to a pod, whose own address exists only inside the cluster.
func (b bench) forward(pod string, port int) (address string) {
	command := exec.CommandContext(b.Context(), "kubectl", "port-forward", "--namespace", b.namespace, "--address", "127.0.0.1", pod, fmt.Sprint(":", port))
	output, err := command.StdoutPipe()
	b.must(err)
	b.must(command.Start())
	b.Cleanup(func() { _ = command.Wait() })
	_, err = fmt.Fscanf(output, "Forwarding from %s", &address)
	b.must(err)
	go func() { _, _ = io.Copy(io.Discard, output) }()
	return address
}
