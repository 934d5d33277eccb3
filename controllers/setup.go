// Package controllers holds the reconcilers of the four kinds of instance. A reconcile is load, resolve, heal, apply and
// report; reconciler.go has them in that order, and each kind adds what is its own in a file of its name.
package controllers

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/controllers/backup"
	"github.com/redis-operator/redis-operator/controllers/users"
	"github.com/redis-operator/redis-operator/internal/appusers"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Options configure all reconcilers.
type Options struct {
	AgentImage string
	DNSDomain  string
	// Namespace is where the operator's pods run.
	Namespace               string
	ClaimTemplateName       string
	MaxConcurrentReconciles int
	Capabilities            Capabilities
	// MayReadNodes is what the function of that name returns.
	MayReadNodes bool
	// ReachesServices is true for an operator that runs in a pod.
	ReachesServices bool
}

// operator is what the reconcilers share.
type operator struct {
	// client reads from the cache, and uncached from the API server.
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder
	platform k8sutils.Platform
	agents   *agentWatcher
	users    *appusers.Registry
	// discovery is never cached.
	discovery *discovery.DiscoveryClient

	mayReadNodes, reachesServices bool
}

// Setup adds a reconciler for each kind to the manager, whose cache must have been made with CacheOptions.
func Setup(mgr ctrl.Manager, options Options) error {
	server, err := discovery.NewDiscoveryClientForConfigAndClient(mgr.GetConfig(), mgr.GetHTTPClient())
	if err != nil {
		return err
	}
	o := &operator{
		discovery: server,
		client:    mgr.GetClient(),
		uncached:  mgr.GetAPIReader(),
		events:    mgr.GetEventRecorder(k8sutils.FieldManager),
		agents:    newAgentWatcher(),
		users:     appusers.NewRegistry(),
		platform: k8sutils.Platform{
			AgentImage: options.AgentImage, DNSDomain: options.DNSDomain, ClaimTemplateName: options.ClaimTemplateName,
			OperatorNamespace: options.Namespace,
			AssignsIDs:        options.Capabilities.AssignsIDs, DropsAffinityLabelKeys: options.Capabilities.DropsAffinityLabelKeys,
		},
		mayReadNodes: options.MayReadNodes, reachesServices: options.ReachesServices,
	}
	ctx, indexer := context.Background(), mgr.GetFieldIndexer()
	errs := []error{
		indexer.IndexField(ctx, &corev1.Pod{}, indexNode, nodeOf),
		indexer.IndexField(ctx, &policyv1.PodDisruptionBudget{}, inventory.IndexOwner, budgetOwnerOf),
	}
	for _, object := range []client.Object{&corev1.Pod{}, &corev1.PersistentVolumeClaim{}} {
		errs = append(errs, indexer.IndexField(ctx, object, inventory.IndexApp, appOf))
	}
	for _, object := range []client.Object{&appsv1.StatefulSet{}, &corev1.Service{}, &networkingv1.NetworkPolicy{}, inventory.MetadataOf(inventory.KindSecret)} {
		errs = append(errs, indexer.IndexField(ctx, object, inventory.IndexOwner, ownerOf))
	}
	workers := options.MaxConcurrentReconciles
	errs = append(errs,
		setupKind[*v1beta2.Redis](ctx, mgr, o, standaloneKind{}, workers),
		setupKind[*v1beta2.RedisReplication](ctx, mgr, o, replicationKind{}, workers),
		setupKind[*v1beta2.RedisSentinel](ctx, mgr, o, sentinelKind{}, workers),
		setupKind[*v1beta2.RedisCluster](ctx, mgr, o, clusterKind{}, workers),
		claimKeeper{o.client, o.events}.setup(mgr),
		users.Setup(ctx, mgr, o.users, func(kind string, key client.ObjectKey) { o.agents.enqueue(priorityRoutine, instanceKey{kind, key}) }),
		backup.Setup(mgr, backup.Options{Platform: o.platform, MaxConcurrentReconciles: workers}),
	)
	return errors.Join(errs...)
}

func setupKind[T v1beta2.Instance](ctx context.Context, mgr ctrl.Manager, o *operator, k kind[T], workers int) error {
	if err := mgr.GetFieldIndexer().IndexField(ctx, k.newResource(), inventory.IndexReferences, referencesOf); err != nil {
		return err
	}
	return (&reconciler[T]{operator: o, kind: k}).setup(mgr, workers)
}
