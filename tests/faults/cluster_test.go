//go:build faults

package faults

import (
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var operatorKey = client.ObjectKey{Namespace: "redis-operator", Name: "redis-operator"}

// undoable returns a function that undoes a fault. It runs at the end of the test, if not called before.
func undoable(t *testing.T, undo func() error) func() {
	once := sync.OnceFunc(func() {
		if err := undo(); err != nil {
			t.Errorf("mending the cluster: %v", err)
		}
	})
	t.Cleanup(once)
	return once
}

func mergePatch(object client.Object, format string, args ...any) error {
	return kube.Patch(ctx, object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...)))
}

func cordonVictim(t *testing.T) (uncordon func()) {
	set := func(cordoned bool) error {
		return mergePatch(&corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: victimNode}}, `{"spec":{"unschedulable":%t}}`, cordoned)
	}
	must(t, set(true))
	return undoable(t, func() error { return set(false) })
}

// drainVictim does what kubectl drain does, to the given instances' pods only.
func drainVictim(t *testing.T, trials []*trial) (uncordon func()) {
	uncordon = cordonVictim(t)
	var pods []corev1.Pod
	for _, tr := range trials {
		pods = slices.Concat(pods, onVictim(tr.servers), onVictim(tr.sentinels))
	}
	must(t, allAtOnce(pods, func(pod corev1.Pod) error {
		eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: pod.Name}}
		// A budget refuses an eviction until it has seen the other pods ready.
		return poll(patience, func() error { return core.Pods(namespace).EvictV1(ctx, eviction) })
	}))
	must(t, poll(patience, func() error { return checkGone(pods...) }))
	return uncordon
}

func onVictim(pods []corev1.Pod) []corev1.Pod {
	return slices.DeleteFunc(slices.Clone(pods), func(pod corev1.Pod) bool { return pod.Spec.NodeName != victimNode })
}

func powerOffVictim(t *testing.T) (powerOn func()) { return breakVictim(t, "kill-node", "start-node") }

func cutOffVictim(t *testing.T) (heal func()) { return breakVictim(t, "cut-node", "heal-node") }

func breakVictim(t *testing.T, fault, remedy string) func() {
	must(t, command(settings.clusterScript, fault, victimNode))
	return undoable(t, func() error { return command(settings.clusterScript, remedy, victimNode) })
}

func getOperator() (*appsv1.Deployment, []corev1.Pod, error) {
	var deployment appsv1.Deployment
	if err := kube.Get(ctx, operatorKey, &deployment); err != nil {
		return nil, nil, err
	}
	var pods corev1.PodList
	err := kube.List(ctx, &pods, client.InNamespace(operatorKey.Namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels))
	return &deployment, pods.Items, err
}

// awaitOperator returns the operator's pods once they are all ready.
func awaitOperator(t *testing.T) (pods []corev1.Pod) {
	t.Helper()
	must(t, poll(patience, func() (err error) {
		if _, pods, err = getOperator(); err == nil && (len(pods) == 0 || slices.ContainsFunc(pods, isUnready)) {
			err = errors.New("the operator is not ready")
		}
		return err
	}))
	return pods
}

func moveOperatorOffVictim(t *testing.T) {
	pods := onVictim(awaitOperator(t))
	if len(pods) == 0 {
		return
	}
	uncordon := cordonVictim(t)
	must(t, deletePods(pods...))
	awaitOperator(t)
	uncordon()
}

func stopOperator(t *testing.T) (start func()) {
	deployment, pods, err := getOperator()
	must(t, err)
	replicas := ptr.Deref(deployment.Spec.Replicas, 1)
	scale := func(replicas int32) error { return mergePatch(deployment, `{"spec":{"replicas":%d}}`, replicas) }
	must(t, scale(0))
	restore := undoable(t, func() error { return scale(replicas) })
	must(t, poll(patience, func() error { return checkGone(pods...) }))
	return func() {
		restore()
		awaitOperator(t)
	}
}
