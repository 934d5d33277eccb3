package operatorspread

import (
	"errors"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// createPod makes a pod of a ReplicaSet that may run on the nodes of one pool.
func createPod(t *testing.T, env *testenv.Env, namespace, name, replicaSet, node string) *corev1.Pod {
	owner := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: replicaSet, UID: types.UID(replicaSet), Controller: new(true)}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, OwnerReferences: []metav1.OwnerReference{owner}},
		Spec: corev1.PodSpec{
			NodeName: node, NodeSelector: map[string]string{"pool": namespace},
			Containers: []corev1.Container{{Name: "operator", Image: "operator"}},
		},
	}
	must(t, env.Client.Create(t.Context(), pod))
	return pod
}

// createNode makes a node that is named after its pool.
func createNode(t *testing.T, env *testenv.Env, pool string, change func(*corev1.Node)) *corev1.Node {
	node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: pool}}
	must(t, env.Client.Create(t.Context(), node))
	node.Labels, node.Spec.Taints = map[string]string{"pool": pool}, nil // Admission has tainted it as not ready.
	change(node)
	must(t, env.Client.Update(t.Context(), node))
	return node
}

func isDeleted(t *testing.T, env *testenv.Env, pod *corev1.Pod) bool {
	err := env.Client.Get(t.Context(), client.ObjectKeyFromObject(pod), pod)
	must(t, client.IgnoreNotFound(err))
	return apierrors.IsNotFound(err) || pod.DeletionTimestamp != nil
}

func TestStandby(t *testing.T) {
	env := testenv.Start(t)
	asItIs := func(*corev1.Node) {}
	tainted := func(node *corev1.Node) {
		node.Spec.Taints = []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane", Effect: corev1.TaintEffectNoSchedule}}
	}
	cordoned := func(node *corev1.Node) { node.Spec.Unschedulable = true }

	for name, tc := range map[string]struct {
		standbyNodes []string
		otherNode    func(*corev1.Node)
		wantDeleted  int
	}{
		"is moved to a free node":              {[]string{"home"}, asItIs, 1},
		"is moved alone":                       {[]string{"home", "home"}, asItIs, 1},
		"stays on a node of its own":           {[]string{"away"}, asItIs, 0},
		"stays if a third pod is elsewhere":    {[]string{"home", "away"}, asItIs, 0},
		"stays if the other node is tainted":   {[]string{"home"}, tainted, 0},
		"stays if the other node is cordoned":  {[]string{"home"}, cordoned, 0},
		"stays if its selector rules that out": {[]string{"home"}, func(node *corev1.Node) { node.Labels = nil }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			namespace := env.Namespace(t)
			createNode(t, env, namespace, tc.otherNode)
			leader := createPod(t, env, namespace, "leader", "operator", "home")
			stranger := createPod(t, env, namespace, "another-program", "another", "home")
			var standbys []*corev1.Pod
			for i, node := range tc.standbyNodes {
				standbys = append(standbys, createPod(t, env, namespace, fmt.Sprint("standby-", i), "operator", node))
			}

			m := &mover{client: env.Client, uncached: env.Client, leader: client.ObjectKeyFromObject(leader)}
			must(t, m.moveStandby(t.Context()))
			deleted := 0
			for _, pod := range standbys {
				if isDeleted(t, env, pod) {
					deleted++
				}
			}
			if deleted != tc.wantDeleted {
				t.Errorf("%d standbys were deleted, want %d", deleted, tc.wantDeleted)
			}
			if isDeleted(t, env, leader) || isDeleted(t, env, stranger) {
				t.Error("a pod that is no standby was deleted")
			}
		})
	}

	t.Run("is not deleted again at once if it comes back", func(t *testing.T) {
		namespace := env.Namespace(t)
		createNode(t, env, namespace, asItIs)
		leader := createPod(t, env, namespace, "leader", "operator", "home")
		m := &mover{client: env.Client, uncached: env.Client, leader: client.ObjectKeyFromObject(leader), cooldown: time.Hour}
		for i, wantDeleted := range []bool{true, false} {
			standby := createPod(t, env, namespace, fmt.Sprint("standby-", i), "operator", "home")
			_, err := m.Reconcile(t.Context(), ctrl.Request{})
			must(t, err)
			if got := isDeleted(t, env, standby); got != wantDeleted {
				t.Errorf("%s is deleted: %t", standby.Name, got)
			}
		}
	})

	t.Run("is moved when a node comes back into service", func(t *testing.T) {
		namespace := env.Namespace(t)
		node := createNode(t, env, namespace, asItIs)
		leader := createPod(t, env, namespace, "leader", "operator", "home")
		awaitDeletion := func(pod *corev1.Pod) {
			testenv.Eventually(t, func() error {
				if !isDeleted(t, env, pod) {
					return errors.New(pod.Name + " is still there")
				}
				return nil
			})
		}
		first := createPod(t, env, namespace, "first", "operator", "home")
		env.RunManager(t, func(mgr ctrl.Manager) error {
			return Setup(mgr, client.ObjectKeyFromObject(leader), Times{Settle: 50 * time.Millisecond})
		})
		awaitDeletion(first) // By the look that a new leader takes.

		cordoned(node)
		must(t, env.Client.Update(t.Context(), node))
		second := createPod(t, env, namespace, "second", "operator", "home")
		node.Spec.Unschedulable = false
		must(t, env.Client.Update(t.Context(), node))
		awaitDeletion(second)
	})
}
