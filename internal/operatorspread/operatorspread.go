// Package operatorspread keeps the operator's pods from all staying on one node. They end up so when they start while no other
// node can take them, and Kubernetes never moves a running pod. The loss of that node would then delay every failover.
package operatorspread

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"
	"k8s.io/component-helpers/scheduling/corev1/nodeaffinity"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/redis-operator/redis-operator/internal/inventory"
)

// Times are the two waits before a standby is deleted.
type Times struct {
	// Settle lets a node that has turned ready lose its start-up taints, and show that it stays.
	Settle time.Duration
	// Cooldown is the least time between two deletions. The scheduler may put the standby back, as when no other node has room.
	Cooldown time.Duration
}

// DefaultTimes are the operator's.
var DefaultTimes = Times{Settle: 15 * time.Second, Cooldown: 5 * time.Minute}

// mover runs in the leader. It checks the pods only when leadership begins and when a node comes into service.
type mover struct {
	client   client.Client
	uncached client.Reader
	leader   client.ObjectKey
	// settledAt is when the node that came last will have settled, in Unix milliseconds.
	settledAt atomic.Int64
	cooldown  time.Duration
	deletedAt time.Time
}

// Setup adds a controller that runs while the pod named self is the leader. It deletes a standby pod on the leader's node
// once another node could take it.
func Setup(mgr ctrl.Manager, self client.ObjectKey, times Times) error {
	m := &mover{client: mgr.GetClient(), uncached: mgr.GetAPIReader(), leader: self, cooldown: times.Cooldown}
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	lookSoon := func(q queue) {
		m.settledAt.Store(time.Now().Add(times.Settle).UnixMilli())
		q.AddAfter(reconcile.Request{NamespacedName: self}, times.Settle)
	}
	return ctrl.NewControllerManagedBy(mgr).Named("standby").Watches(&corev1.Node{}, handler.Funcs{
		CreateFunc: func(_ context.Context, _ event.CreateEvent, q queue) { lookSoon(q) },
		UpdateFunc: func(_ context.Context, e event.UpdateEvent, q queue) {
			if !isInService(e.ObjectOld.(*corev1.Node)) && isInService(e.ObjectNew.(*corev1.Node)) {
				lookSoon(q)
			}
		},
	}).Complete(m)
}

func (m *mover) Reconcile(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
	if wait := max(time.Until(time.UnixMilli(m.settledAt.Load())), m.cooldown-time.Since(m.deletedAt)); wait > 0 {
		return reconcile.Result{RequeueAfter: wait}, nil
	}
	err := m.moveStandby(ctx)
	if apierrors.IsForbidden(err) {
		ctrl.LoggerFrom(ctx).Info("The operator may not keep its own pods apart", "cause", err.Error())
		return reconcile.Result{}, nil
	}
	return reconcile.Result{}, client.IgnoreNotFound(err) // The operator may run outside a pod.
}

func (m *mover) moveStandby(ctx context.Context) error {
	leader := &corev1.Pod{}
	if err := m.uncached.Get(ctx, m.leader, leader); err != nil || leader.DeletionTimestamp != nil {
		return err
	}
	standbys, err := m.standbysOf(ctx, leader)
	isElsewhere := func(pod corev1.Pod) bool { return pod.Spec.NodeName != leader.Spec.NodeName }
	if len(standbys) == 0 || slices.ContainsFunc(standbys, isElsewhere) {
		return err
	}

	nodes := &corev1.NodeList{} // The cache has neither their labels nor their taints.
	if err := m.uncached.List(ctx, nodes); err != nil {
		return err
	}
	standby := &standbys[0]
	if !slices.ContainsFunc(nodes.Items, func(node corev1.Node) bool { return mayMoveTo(ctx, standby, &node) }) {
		return nil
	}
	ctrl.LoggerFrom(ctx).Info("Deleting a standby on the leader's node, so that it starts on another", "pod", standby.Name)
	if err := m.client.Delete(ctx, standby, client.Preconditions{UID: &standby.UID}); err != nil {
		return err
	}
	m.deletedAt = time.Now()
	return nil
}

// standbysOf returns the other pods of the leader's ReplicaSet, without those that are ending.
func (m *mover) standbysOf(ctx context.Context, leader *corev1.Pod) ([]corev1.Pod, error) {
	owner := metav1.GetControllerOf(leader)
	if owner == nil {
		return nil, nil
	}
	pods := &corev1.PodList{}
	err := m.uncached.List(ctx, pods, client.InNamespace(leader.Namespace))
	return slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		podOwner := metav1.GetControllerOf(&pod)
		isSibling := podOwner != nil && podOwner.UID == owner.UID
		isEnding := pod.DeletionTimestamp != nil || pod.Status.Phase == corev1.PodFailed
		return !isSibling || isEnding || pod.UID == leader.UID
	}), err
}

func isInService(object *corev1.Node) bool {
	node := inventory.NodeOf(object)
	return !node.Cordoned && !node.IsAway()
}

// mayMoveTo reports whether another node admits a pod. Whether it has room is left to the scheduler.
func mayMoveTo(ctx context.Context, pod *corev1.Pod, node *corev1.Node) bool {
	if node.Name == pod.Spec.NodeName || !isInService(node) {
		return false
	}
	isSelected, _ := nodeaffinity.GetRequiredNodeAffinity(pod).Match(node)
	isBinding := func(taint *corev1.Taint) bool { return taint.Effect != corev1.TaintEffectPreferNoSchedule }
	_, isRepelled := schedulinghelpers.FindMatchingUntoleratedTaint(ctrl.LoggerFrom(ctx), node.Spec.Taints, pod.Spec.Tolerations, isBinding, true)
	return isSelected && !isRepelled
}
