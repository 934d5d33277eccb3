// Package controllers holds the reconcilers. Each pass observes an instance once, lets internal/topology decide, acts,
// and reports.
package controllers

import (
	"context"
	"errors"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Options configure all reconcilers.
type Options struct {
	AgentImage              string
	DNSDomain               string
	ClaimTemplateName       string
	MaxConcurrentReconciles int
	PlatformAssignsIDs      bool
}

// operator is what the reconcilers share.
type operator struct {
	// client reads from the cache, and uncached from the API server.
	client   client.Client
	uncached client.Reader
	events   events.EventRecorder
	platform k8sutils.Platform
	prober   *prober
	// discovery is never cached.
	discovery *discovery.DiscoveryClient
}

// kind is what differs between the reconcilers.
type kind struct {
	new     func() v1beta2.Instance
	newList func() client.ObjectList
	// tend observes the servers, takes one step and fills in the kind's own status.
	tend func(context.Context, *pass) error
}

func kinds() []kind {
	return []kind{
		{func() v1beta2.Instance { return &v1beta2.Redis{} }, func() client.ObjectList { return &v1beta2.RedisList{} }, tendStandalone},
		{
			func() v1beta2.Instance { return &v1beta2.RedisReplication{} },
			func() client.ObjectList { return &v1beta2.RedisReplicationList{} }, tendReplication,
		},
		{
			func() v1beta2.Instance { return &v1beta2.RedisSentinel{} },
			func() client.ObjectList { return &v1beta2.RedisSentinelList{} }, tendSentinel,
		},
		{
			func() v1beta2.Instance { return &v1beta2.RedisCluster{} },
			func() client.ObjectList { return &v1beta2.RedisClusterList{} }, tendCluster,
		},
	}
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
		prober:    newProber(),
		platform: k8sutils.Platform{
			AgentImage: options.AgentImage, DNSDomain: options.DNSDomain,
			ClaimTemplateName: options.ClaimTemplateName, AssignsIDs: options.PlatformAssignsIDs,
		},
	}
	ctx, indexer := context.Background(), mgr.GetFieldIndexer()
	var errs []error
	for _, object := range []client.Object{&corev1.Pod{}, &corev1.PersistentVolumeClaim{}} {
		errs = append(errs, indexer.IndexField(ctx, object, indexApp, appOf))
	}
	for _, object := range []client.Object{&appsv1.StatefulSet{}, &corev1.Service{}, &policyv1.PodDisruptionBudget{}, metadataOf(kindSecret)} {
		errs = append(errs, indexer.IndexField(ctx, object, indexOwner, ownerOf))
	}
	for _, k := range kinds() {
		errs = append(errs, indexer.IndexField(ctx, k.new(), indexReferences, referencesOf),
			(&reconciler{operator: o, kind: k}).setup(mgr, options.MaxConcurrentReconciles))
	}
	errs = append(errs, backupReconciler{o}.setup(mgr, options.MaxConcurrentReconciles), scheduleReconciler{o}.setup(mgr))
	return errors.Join(errs...)
}
