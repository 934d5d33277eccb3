//go:build faults

// Package adoption has the operator take over running instances, from the Opstree operator and from its own previous
// version, while clients write.
package adoption

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"
	"testing"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

const (
	// patience bounds each wait. It detects a hang, and is no time target.
	patience  = 3 * time.Minute
	writerPod = "writer"
	// password is that of every instance, in the Secret of the same name.
	password = "password"
)

var (
	kube      client.Client
	core      corev1client.CoreV1Interface
	namespace string
	standIn   = os.Getenv("STAND_IN_IMAGE")
	// ctx never ends, so that cleanups still run after an interrupt. Waits watch interrupted.
	ctx         = context.Background()
	interrupted context.Context
)

func TestMain(m *testing.M) {
	if err := runSuite(m); err != nil {
		fmt.Fprintln(os.Stderr, "adoption:", err)
		os.Exit(1)
	}
}

func runSuite(m *testing.M) error {
	if standIn == "" {
		return errors.New("start the suite with hack/adoption.sh")
	}
	if err := connect(); err != nil {
		return err
	}
	var stop context.CancelFunc
	interrupted, stop = signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM) //nolint:fatcontext // Set once.
	defer stop()
	space := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "adoption-"}}
	if err := kube.Create(ctx, space); err != nil {
		return err
	}
	namespace = space.Name
	err := startWriter()
	if err == nil {
		m.Run()
	}
	return errors.Join(err, kube.Delete(ctx, space))
}

func connect() error {
	log.SetLogger(logr.Discard())
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err := errors.Join(err, v1beta2.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	config.QPS, config.Timeout = -1, patience
	if kube, err = client.New(config, client.Options{}); err != nil {
		return err
	}
	core, err = corev1client.NewForConfig(config)
	return err
}

func startWriter() error {
	pod := &corev1.Pod{ObjectMeta: named(writerPod), Spec: corev1.PodSpec{
		TerminationGracePeriodSeconds: new(int64(1)),
		Containers: []corev1.Container{{
			Name: writerPod, Image: os.Getenv("FAULT_WRITER_IMAGE"), Env: []corev1.EnvVar{{Name: load.EnvPassword, Value: password}},
		}},
	}}
	return errors.Join(
		kube.Create(ctx, &corev1.Secret{ObjectMeta: named(password), StringData: map[string]string{password: password + "\n"}}),
		poll(func() error { return kube.Create(ctx, pod) }), // It needs the namespace's service account.
		poll(func() error {
			_, err := call(load.Health, load.None{})
			return err
		}))
}

// call reaches the writer through the API server, since pod addresses exist only inside the cluster.
func call[Request, Reply any](path load.Call[Request, Reply], request Request) (reply Reply, err error) {
	body, err := json.Marshal(request)
	if err != nil {
		return reply, err
	}
	answer, err := core.RESTClient().Post().Namespace(namespace).Resource("pods").Name(fmt.Sprintf("%s:%d", writerPod, load.Port)).
		SubResource("proxy").Suffix(string(path)).Body(body).DoRaw(ctx)
	if err != nil {
		return reply, fmt.Errorf("%s: %s: %w", path, answer, err)
	}
	err = json.Unmarshal(answer, &reply)
	return reply, err
}

func named(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: namespace, Name: name} }

func get(object client.Object) error {
	return kube.Get(ctx, client.ObjectKeyFromObject(object), object)
}

func poll(check func() error) error {
	var last error
	_, err := backoff.Retry(interrupted, func() (struct{}, error) {
		last = check()
		return struct{}{}, last
	}, backoff.WithBackOff(backoff.NewConstantBackOff(400*time.Millisecond)), backoff.WithMaxElapsedTime(patience))
	if err != nil {
		return fmt.Errorf("gave up waiting: %w", last)
	}
	return nil
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, check func() error) {
	t.Helper()
	must(t, poll(check))
}
