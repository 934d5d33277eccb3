// The operator runs Redis, RedisReplication, RedisSentinel and RedisCluster resources.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	goruntime "runtime"
	"runtime/debug"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/discovery"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	ctrlwebhook "sigs.k8s.io/controller-runtime/pkg/webhook"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/controllers"
	"github.com/redis-operator/redis-operator/internal/crdcheck"
	"github.com/redis-operator/redis-operator/internal/operatorspread"
	"github.com/redis-operator/redis-operator/internal/options"
	"github.com/redis-operator/redis-operator/internal/outage"
	"github.com/redis-operator/redis-operator/internal/version"
	"github.com/redis-operator/redis-operator/internal/webhook"
	"github.com/redis-operator/redis-operator/internal/webhookcert"
)

func main() {
	if slices.Equal(os.Args[1:], []string{"--version"}) {
		fmt.Println(version.Version)
		return
	}
	opts, err := options.Parse(os.Args[1:], os.Getenv, os.Stdout)
	if errors.Is(err, flag.ErrHelp) {
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}

	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(50) // The operator is short of memory long before it is short of CPU.
	}
	if opts.PprofAddress == "" {
		goruntime.MemProfileRate = 0 // Nobody could read the samples.
	}
	log := zap.New(zap.UseFlagOptions(&opts.Log))
	ctrl.SetLogger(log)
	klog.SetLoggerWithOptions(log, klog.ContextualLogger(true))
	log.Info("Starting", "version", version.Version)
	if len(opts.Ignored) > 0 {
		log.Info("Ignoring settings of the Opstree operator that have no meaning here", "settings", opts.Ignored)
	}

	ctx := ctrl.SetupSignalHandler()
	err = run(ctx, opts)
	if outage.IsTemporary(err) && ctx.Err() == nil {
		log.Info("Starting again", "cause", err.Error())
		err = outage.Restart()
	}
	if err != nil {
		// Plain text, because this line becomes the pod's termination message.
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, opts options.Options) error {
	config, err := ctrl.GetConfig()
	if err != nil {
		return fmt.Errorf("finding the cluster: %w", err)
	}
	config = opts.LimitClient(config)
	scheme := clientgoscheme.Scheme // client-go has filled it already, and a second would take as much memory again.
	if err := v1beta2.AddToScheme(scheme); err != nil {
		return err
	}

	server, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return err
	}
	var mayReadNodes bool
	capabilities, err := outage.Await(ctx, opts.ProbeAddress, func(ctx context.Context) (none controllers.Capabilities, err error) {
		if mayReadNodes, err = controllers.MayReadNodes(ctx, config); err != nil {
			return none, err
		}
		if err := crdcheck.Wait(ctx, server.RESTClient(), scheme, v1beta2.GroupVersion); err != nil {
			return none, err
		}
		return controllers.DiscoverCapabilities(ctx, server)
	})
	if err != nil {
		return err
	}

	mgr, err := newManager(config, scheme, opts)
	if err != nil {
		return fmt.Errorf("setting up the manager: %w", err)
	}
	err = controllers.Setup(mgr, controllers.Options{
		AgentImage:              opts.AgentImage,
		DNSDomain:               opts.DNSDomain,
		Namespace:               opts.Namespace,
		ClaimTemplateName:       opts.ClaimTemplateName,
		MaxConcurrentReconciles: opts.MaxConcurrentReconciles,
		MayReadNodes:            mayReadNodes,
		ReachesServices:         os.Getenv("KUBERNETES_SERVICE_HOST") != "",
		Capabilities:            capabilities,
	})
	if err != nil {
		return fmt.Errorf("setting up the controllers: %w", err)
	}
	if opts.LeaderElect && mayReadNodes && opts.Namespace != "" {
		if err := keepStandbyApart(mgr, opts.Namespace); err != nil {
			return fmt.Errorf("setting up the watch on the standby: %w", err)
		}
	}
	return mgr.Start(ctx)
}

func keepStandbyApart(mgr ctrl.Manager, namespace string) error {
	podName, err := os.Hostname()
	if err != nil {
		return err
	}
	return operatorspread.Setup(mgr, client.ObjectKey{Namespace: namespace, Name: podName}, operatorspread.DefaultTimes)
}

// newManager returns a manager with its probes and webhooks in place.
func newManager(config *rest.Config, scheme *runtime.Scheme, opts options.Options) (ctrl.Manager, error) {
	managerOptions, err := opts.Manager(config, controllers.CacheOptions(opts.WatchNamespaces))
	if err != nil {
		return nil, err
	}
	managerOptions.Scheme = scheme

	serverOptions := ctrlwebhook.Options{Port: opts.Webhooks.Port}
	managerOptions.WebhookServer = ctrlwebhook.NewServer(serverOptions)
	var keeper *webhookcert.Keeper
	if opts.Webhooks.Enabled && opts.Webhooks.CertSecret != "" {
		keeper = webhookcert.NewKeeper(opts.Namespace, opts.Webhooks.CertSecret, opts.Webhooks.Configuration)
		managerOptions.WebhookServer = keeper.Server(serverOptions)
	}
	mgr, err := ctrl.NewManager(config, managerOptions)
	if err != nil {
		return nil, err
	}

	ready := healthz.Ping
	if opts.Webhooks.Enabled {
		if err := webhook.Setup(mgr); err != nil {
			return nil, err
		}
		ready = mgr.GetWebhookServer().StartedChecker()
	}
	if keeper != nil {
		if err := keeper.Setup(mgr, managerOptions.Cache.HTTPClient); err != nil {
			return nil, err
		}
		ready = keeper.Ready(ready)
	}
	return mgr, errors.Join(mgr.AddHealthzCheck("ping", healthz.Ping), mgr.AddReadyzCheck("serving", ready))
}
