//go:build faults

package adoption

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

const preloaded = 2000

type instance struct {
	shape
	t         *testing.T
	resources []v1beta2.Instance
	// written are the keys that must be there.
	written []load.Keys
}

func newInstance(t *testing.T, s shape) *instance {
	in := &instance{shape: s, t: t, resources: s.resources()}
	t.Cleanup(func() {
		if t.Failed() {
			in.describe()
		}
		for _, resource := range in.resources {
			must(t, client.IgnoreNotFound(kube.Delete(ctx, resource)))
		}
	})
	return in
}

func (in *instance) describe() {
	events, err := core.Events(namespace).List(ctx, metav1.ListOptions{FieldSelector: "involvedObject.name=" + in.name})
	must(in.t, err)
	for _, event := range events.Items {
		if !event.EventTime.IsZero() {
			in.t.Log(event.EventTime.Format(time.TimeOnly), event.Reason, event.Message)
		}
	}
	for _, name := range in.pods() {
		tail, _ := core.Pods(namespace).GetLogs(name, &corev1.PodLogOptions{TailLines: new(int64(8))}).DoRaw(ctx)
		in.t.Logf("%s:\n%s", name, tail)
	}
}

func (in *instance) pods() []string { return append(in.servers(), in.sentinels()...) }

func (in *instance) pod(name string) *corev1.Pod {
	in.t.Helper()
	pod := &corev1.Pod{ObjectMeta: named(name)}
	must(in.t, client.IgnoreNotFound(get(pod)))
	return pod
}

func (in *instance) ip(name string) string { return in.pod(name).Status.PodIP }

func (in *instance) address(name string) string {
	if slices.Contains(in.sentinels(), name) {
		return net.JoinHostPort(in.ip(name), "26379")
	}
	return net.JoinHostPort(in.ip(name), "6379")
}

// send repeats a command until the server takes it, as it may still be starting or learning of a peer.
func (in *instance) send(pod string, args ...string) (reply string) {
	in.t.Helper()
	eventually(in.t, func() (err error) {
		reply, err = call(load.Send, load.Command{Address: in.address(pod), Args: args})
		return err
	})
	return reply
}

func (in *instance) patch(object client.Object, format string, args ...any) {
	in.t.Helper()
	must(in.t, kube.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (in *instance) annotate(resource v1beta2.Instance, key, value string) {
	in.patch(resource, `{"metadata":{"annotations":{%q:%q}}}`, key, value)
}

func isReady(pod *corev1.Pod) bool {
	return pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (in *instance) awaitPods() {
	in.t.Helper()
	for _, name := range in.pods() {
		eventually(in.t, func() error {
			if !isReady(in.pod(name)) {
				return fmt.Errorf("%s is not ready", name)
			}
			return nil
		})
	}
}

// awaitCondition waits until a condition is true for the present spec, and returns it.
func (in *instance) awaitCondition(resource v1beta2.Instance, kind string) (condition *metav1.Condition) {
	in.t.Helper()
	eventually(in.t, func() error {
		resource.Common().Conditions = nil
		err := get(resource)
		conditions := resource.Common().Conditions
		condition = meta.FindStatusCondition(conditions, kind)
		if condition == nil || condition.Status != metav1.ConditionTrue || condition.ObservedGeneration != resource.GetGeneration() {
			return errors.Join(err, fmt.Errorf("%s is not %s: %v", in.name, kind, meta.FindStatusCondition(conditions, v1beta2.ConditionReady)))
		}
		return nil
	})
	return condition
}

func (in *instance) awaitReady() {
	in.t.Helper()
	in.awaitPods()
	for _, resource := range in.resources {
		in.awaitCondition(resource, v1beta2.ConditionReady)
	}
	if in.form == cluster {
		eventually(in.t, in.checkCluster)
	}
}

func (in *instance) awaitAgents(pods []string) {
	in.t.Helper()
	for _, name := range pods {
		eventually(in.t, func() error {
			if pod := in.pod(name); !k8sutils.HasAgent(&pod.ObjectMeta) || !isReady(pod) {
				err := get(in.resources[0])
				return errors.Join(err, fmt.Errorf("%s is not replaced: %v", name, meta.FindStatusCondition(in.resources[0].Common().Conditions, v1beta2.ConditionReady)))
			}
			return nil
		})
	}
	in.awaitReady()
}

func (in *instance) checkCluster() error {
	var addresses []string
	for _, name := range in.servers() {
		addresses = append(addresses, in.address(name))
	}
	_, err := call(load.CheckCluster, addresses)
	return err
}

// withRole returns the first server that is, or is not, a primary.
func (in *instance) withRole(primary bool) string {
	in.t.Helper()
	for _, name := range in.servers() {
		if state, err := call(load.InspectServer, in.address(name)); err == nil && state.Primary == primary {
			return name
		}
	}
	in.t.Fatalf("no server of %s has primary=%t", in.name, primary)
	return ""
}

// replace deletes a pod and waits for its successor.
func (in *instance) replace(name string) {
	in.t.Helper()
	old := in.pod(name)
	must(in.t, kube.Delete(ctx, old))
	eventually(in.t, func() error {
		if pod := in.pod(name); pod.UID == old.UID || !isReady(pod) {
			return fmt.Errorf("%s is not back", name)
		}
		return nil
	})
}

// identities lists what tells a pod, its processes and a Service from their successors.
func (in *instance) identities() (pods, services map[string]string) {
	pods, services = map[string]string{}, map[string]string{}
	for _, name := range in.pods() {
		pod := in.pod(name)
		pods[name] = fmt.Sprint(pod.UID, pod.DeletionTimestamp, pod.Status.ContainerStatuses[0].RestartCount)
	}
	list := &corev1.ServiceList{}
	must(in.t, kube.List(ctx, list, client.InNamespace(namespace)))
	for _, service := range list.Items {
		if owner := metav1.GetControllerOf(&service); owner != nil && owner.Name == in.name {
			services[service.Name] = fmt.Sprint(service.UID, service.Spec.ClusterIP)
		}
	}
	return pods, services
}

func (in *instance) keys(prefix string, count int) load.Keys {
	return load.Keys{Address: in.entrance(), Cluster: in.form == cluster, Prefix: prefix, Count: count, ValueSize: load.ValueSize}
}

func (in *instance) preload() {
	in.t.Helper()
	request := load.FillRequest{Keys: in.keys("preloaded", preloaded), Replicas: len(in.servers()) - 1}
	eventually(in.t, func() error {
		_, err := call(load.Fill, request)
		return err
	})
	in.written = append(in.written, request.Keys)
}

func (in *instance) checkKeys(all ...load.Keys) {
	in.t.Helper()
	for _, keys := range all {
		var missing []int
		eventually(in.t, func() (err error) {
			missing, err = call(load.FindMissing, keys)
			return err
		})
		if len(missing) > 0 {
			in.t.Fatalf("%d of %d keys %q are lost, from number %d", len(missing), keys.Count, keys.Prefix, missing[0])
		}
	}
}

// underLoad runs a step while a client writes, checks that no acknowledged write is lost, and returns what the client saw.
func (in *instance) underLoad(step string, do func()) load.Record {
	in.t.Helper()
	id := in.name + "-" + step
	_, err := call(load.Start, load.Spec{ID: id, Streams: []load.Stream{{Name: step, Kind: load.Plain, Target: in.target()}}})
	must(in.t, err)
	awaitWrite := func() {
		since := time.Now()
		eventually(in.t, func() error {
			progress, err := call(load.Peek, id)
			if err == nil && !progress.Streams[0].LastSent.After(since) {
				err = fmt.Errorf("%s takes no writes: %s", in.name, progress.Streams[0].LastError)
			}
			return err
		})
	}
	awaitWrite()
	_, err = call(load.ResetStall, id)
	must(in.t, err)
	do()
	awaitWrite()
	records, err := call(load.Stop, id)
	must(in.t, err)
	record := records[0]
	in.written = append(in.written, in.keys(step, len(record.Acks)))
	in.checkKeys(in.written...)
	in.t.Logf("%s: 0 of %d writes lost, longest stall %v, errors %v", step, len(record.Acks), record.Stall.Round(time.Millisecond), record.Errors)
	return record
}

// undisturbed runs a step that may restart no pod and fail no write.
func (in *instance) undisturbed(step string, do func()) {
	in.t.Helper()
	before, _ := in.identities()
	if record := in.underLoad(step, do); len(record.Errors) > 0 {
		in.t.Errorf("%s failed writes: %v", step, record.Errors)
	}
	after, _ := in.identities()
	same(in.t, "pods", before, after)
}

func same(t *testing.T, what string, before, after map[string]string) {
	t.Helper()
	for name, identity := range before {
		if after[name] != identity {
			t.Errorf("%s changed: %s was %s, and is %s", what, name, identity, after[name])
		}
	}
}
