package controllers

import (
	"context"
	"sync"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
)

// Reconciles that wait for a worker start in the order of their priority.
const (
	// priorityRoutine is that of every event from Kubernetes.
	priorityRoutine = 0
	// priorityFailover is for an instance whose clients may be unable to write.
	priorityFailover = 100
)

// watchedAgent is one agent. If it runs a RedisSentinel's pod, its changes concern the replication too.
type watchedAgent struct {
	client      agentapi.Client
	replication instanceKey
}

// agentsOf lists the agents of an instance's own pods.
func agentsOf(snapshot inventory.Snapshot) (agents []watchedAgent) {
	for _, w := range snapshot.Workloads {
		if w.Current == nil {
			continue
		}
		var replication instanceKey
		if w.Monitor != nil && !w.Embedded {
			replication = instanceKey{v1beta2.KindRedisReplication, client.ObjectKey{Namespace: w.Owner.GetNamespace(), Name: w.Monitor.Replication}}
		}
		for _, pod := range w.Pods {
			if pod.IP() != "" && !pod.IsAgentless() {
				agents = append(agents, watchedAgent{client: w.Current.Client(pod.Endpoint().Address()), replication: replication})
			}
		}
	}
	return agents
}

// agentWatcher starts a reconcile when an agent's status changes or it stops answering. It holds one long poll per pod,
// so a settled instance costs no polling.
type agentWatcher struct {
	mutex sync.Mutex
	// background ends when the manager stops.
	background context.Context //nolint:containedctx // The polls outlive the reconcile that starts them.
	// queues are the controllers' work queues, by kind.
	queues  map[string]priorityqueue.PriorityQueue[reconcile.Request]
	running map[instanceKey]map[watchedAgent]context.CancelFunc
	// suspicions counts the agents of each instance that say that a primary has gone silent.
	suspicions map[instanceKey]int
}

func newAgentWatcher() *agentWatcher {
	return &agentWatcher{
		queues:     map[string]priorityqueue.PriorityQueue[reconcile.Request]{},
		running:    map[instanceKey]map[watchedAgent]context.CancelFunc{},
		suspicions: map[instanceKey]int{},
	}
}

// source connects the watcher to the controller of one kind.
func (w *agentWatcher) source(kind string) source.Source {
	return source.Func(func(ctx context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
		w.mutex.Lock()
		defer w.mutex.Unlock()
		w.background = ctx
		w.queues[kind] = queue.(priorityqueue.PriorityQueue[reconcile.Request]) // A controller has no other.
		return nil
	})
}

// watch makes these the watched agents of an instance. It starts the polls that are missing and stops the others.
func (w *agentWatcher) watch(instance instanceKey, agents []watchedAgent) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	unwanted, wanted := w.running[instance], map[watchedAgent]context.CancelFunc{}
	for _, agent := range agents {
		if wanted[agent] != nil {
			continue
		}
		stop, isRunning := unwanted[agent]
		if !isRunning {
			var ctx context.Context
			ctx, stop = context.WithCancel(w.background)
			go newAgentPoll(w, instance, agent).begin(ctx)
		}
		wanted[agent] = stop
		delete(unwanted, agent)
	}
	for _, stop := range unwanted {
		stop()
	}
	w.running[instance] = wanted
	if len(wanted) == 0 {
		delete(w.running, instance)
	}
}

// countSuspicion takes whether one replica suspected its primary before, and whether it does now.
func (w *agentWatcher) countSuspicion(instance instanceKey, before, now bool) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if before {
		w.suspicions[instance]--
	}
	if now {
		w.suspicions[instance]++
	}
	if w.suspicions[instance] == 0 {
		delete(w.suspicions, instance)
	}
}

// suspectsPrimary reports whether a replica has already waited for the primary in vain, so that a reconcile need not.
func (w *agentWatcher) suspectsPrimary(instance instanceKey) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.suspicions[instance] > 0
}

// priorityOf returns the priority for an instance's next reconcile.
func (w *agentWatcher) priorityOf(instance instanceKey) int {
	if w.suspectsPrimary(instance) {
		return priorityFailover
	}
	return priorityRoutine
}

func (w *agentWatcher) enqueue(priority int, instances ...instanceKey) {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	for _, instance := range instances {
		if queue := w.queues[instance.kind]; queue != nil {
			queue.AddWithOpts(priorityqueue.AddOpts{Priority: &priority}, reconcile.Request{NamespacedName: instance.ObjectKey})
		}
	}
}
