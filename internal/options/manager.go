package options

import (
	"fmt"
	"math"
	"time"

	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// LeaseName is the Opstree operator's, so that the two never act at once in a takeover.
const LeaseName = "6cab913b.redis.opstreelabs.in"

// A leader that is cut off stops within retryPeriod + 1.5 renewDeadline (the last half is its
// attempt to release), which must be less than leaseDuration. After a crash, the next leader
// waits leaseDuration and at most 2.2 retryPeriod.
const (
	leaseDuration = 9 * time.Second
	renewDeadline = 5 * time.Second
	retryPeriod   = 800 * time.Millisecond
)

// LimitClient returns a copy of config with the request timeout and the rate limit.
func (o *Options) LimitClient(config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Timeout = o.ClientTimeout
	config.QPS = -1 // client-go reads 0 as five requests a second.
	if o.ClientQPS > 0 {
		config.QPS = float32(o.ClientQPS)
		config.Burst = int(math.Ceil(2 * o.ClientQPS))
	}
	return config
}

// Manager returns the manager's options, but for the scheme and the webhook server.
func (o *Options) Manager(config *rest.Config, cacheOptions cache.Options) (manager.Options, error) {
	// A client's timeout would also cut every watch short, so the cache gets a client with none.
	watchConfig := rest.CopyConfig(config)
	watchConfig.Timeout = 0
	watchClient, err := rest.HTTPClientFor(watchConfig)
	if err != nil {
		return manager.Options{}, fmt.Errorf("building the client for watches: %w", err)
	}
	cacheOptions.HTTPClient = watchClient

	metrics := metricsserver.Options{BindAddress: o.MetricsAddress, SecureServing: o.MetricsSecure}
	if o.MetricsSecure {
		metrics.FilterProvider = authorizeMetrics
	}
	return manager.Options{
		Cache:                  cacheOptions,
		Metrics:                metrics,
		HealthProbeBindAddress: o.ProbeAddress,
		PprofBindAddress:       o.PprofAddress,

		LeaderElection:                o.LeaderElect,
		LeaderElectionID:              LeaseName,
		LeaderElectionNamespace:       o.Namespace,
		LeaderElectionReleaseOnCancel: true,
		LeaseDuration:                 new(leaseDuration),
		RenewDeadline:                 new(renewDeadline),
		RetryPeriod:                   new(retryPeriod),
	}, nil
}
