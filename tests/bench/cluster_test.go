//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/options"
)

// These benchmarks use the local cluster, with the operator deployed and nothing else running.

func connect(b *testing.B) client.Client {
	log.SetLogger(logr.Discard())
	config := must[*rest.Config](b)(clientcmd.BuildConfigFromFlags("", filepath.Join(os.Getenv("LC_STATE"), "kubeconfig")))
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	types := runtime.NewScheme()
	check(b, errors.Join(scheme.AddToScheme(types), v1beta2.AddToScheme(types)))
	return must[client.Client](b)(client.New(config, client.Options{Scheme: types}))
}

// within runs measure in a namespace, and returns once its pods are gone.
func within(b *testing.B, kube client.Client, measure func(namespace string)) {
	namespace := newNamespace(b, kube)
	b.Cleanup(func() { _ = kube.Delete(context.Background(), namespace) })
	measure(namespace.Name)
	check(b, kube.Delete(b.Context(), namespace))
	await(b, time.Second, func() error {
		var pods corev1.PodList
		err := kube.List(b.Context(), &pods, client.InNamespace(namespace.Name), client.Limit(1))
		if err == nil && len(pods.Items) > 0 {
			err = errors.New("pods are left")
		}
		return err
	})
}

func kubectl(b *testing.B, args ...string) []byte {
	return must[[]byte](b)(exec.CommandContext(b.Context(), "kubectl", args...).Output())
}

func bareStatefulSet(namespace, name string, replicas int32) *appsv1.StatefulSet {
	labels := map[string]string{"bare": name}
	return &appsv1.StatefulSet{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: appsv1.StatefulSetSpec{
		Replicas: &replicas, PodManagementPolicy: appsv1.ParallelPodManagement, Selector: &metav1.LabelSelector{MatchLabels: labels},
		Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{{
			Name: "redis", Image: "redis:8", Command: []string{"redis-server", "--protected-mode", "no", "--save", ""},
			ReadinessProbe: &corev1.Probe{PeriodSeconds: 1, ProbeHandler: corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(v1beta2.RedisPort)}}},
		}}}},
	}}
}

func awaitStatefulSets(b *testing.B, kube client.Client, namespace string) {
	await(b, 200*time.Millisecond, func() error {
		var list appsv1.StatefulSetList
		err := kube.List(b.Context(), &list, client.InNamespace(namespace))
		if slices.ContainsFunc(list.Items, func(s appsv1.StatefulSet) bool { return s.Status.ReadyReplicas != *s.Spec.Replicas }) {
			return errors.New("not every StatefulSet is ready")
		}
		return err
	})
}

// BenchmarkFleet applies 40 bare StatefulSets at once and then 40 replications, and waits until each lot is ready.
func BenchmarkFleet(b *testing.B) {
	const instances = 40
	kube := connect(b)
	within(b, kube, func(namespace string) {
		b.Run("Bare", func(b *testing.B) {
			for i := range instances {
				check(b, kube.Create(b.Context(), bareStatefulSet(namespace, "r"+strconv.Itoa(i), 3)))
			}
			awaitStatefulSets(b, kube, namespace)
		})
	})
	within(b, kube, func(namespace string) {
		b.Run("Ours", func(b *testing.B) {
			for i := range instances {
				check(b, kube.Create(b.Context(), replication(namespace, "r"+strconv.Itoa(i))))
			}
			awaitReplications(b, kube, namespace, instances)
		})
		b.Run("AtRest", measureRest)
	})
}

// measureRest watches the operator and the agents for two minutes.
func measureRest(b *testing.B) {
	const settling, rest = 15 * time.Second, 2 * time.Minute
	holder := kubectl(b, "get", "lease", options.LeaseName, "-n", "redis-operator", "-o", "jsonpath={.spec.holderIdentity}")
	pod, _, _ := strings.Cut(string(holder), "_")
	cpu := func() float64 {
		return sumMetrics(bytes.NewReader(kubectl(b, "get", "--raw", "/api/v1/namespaces/redis-operator/pods/"+pod+":8080/proxy/metrics")))["process_cpu_seconds_total"]
	}
	time.Sleep(settling)
	audit := must[*os.File](b)(os.Open(filepath.Join(os.Getenv("LC_STATE"), "log", "audit.jsonl")))
	defer audit.Close()
	must[int64](b)(audit.Seek(0, io.SeekEnd))
	before := cpu()
	time.Sleep(rest)
	b.ReportMetric((cpu()-before)/rest.Seconds()*1000, "millicores")
	byMemory := func(x, y int) int { return cmp.Compare(memory(b, x, "VmRSS"), memory(b, y, "VmRSS")) }
	leader := slices.MaxFunc(processes("/operator"), byMemory) // A standby holds less.
	b.ReportMetric(memory(b, leader, "VmRSS"), "MiB/operator")
	b.ReportMetric(memory(b, leader, "RssFile"), "MiB/operator-program")
	b.ReportMetric(float64(bytes.Count(kubectl(b, "logs", "-n", "redis-operator", pod, "--since", rest.String()), []byte("\n"))), "log-lines")
	var agent, requests float64
	for _, pid := range processes(agentProgram) {
		agent = max(agent, memory(b, pid, "VmRSS"))
	}
	b.ReportMetric(agent, "MiB/largest-agent")
	for lines := bufio.NewScanner(audit); lines.Scan(); {
		var event struct {
			Verb, RequestURI string
			User             struct{ Username string }
		}
		if json.Unmarshal(lines.Bytes(), &event) == nil && strings.HasSuffix(event.User.Username, ":redis-operator") &&
			event.Verb != "watch" && !strings.Contains(event.RequestURI, "/leases/") {
			requests++
			b.Log(event.Verb, event.RequestURI)
		}
	}
	b.ReportMetric(requests, "requests")
}
