package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// Silent primaries must not make a scrape miss Prometheus's default timeout of ten seconds.
const (
	queryTimeout    = time.Second
	scrapeTimeout   = 4 * time.Second
	parallelQueries = 64
)

var (
	lagBytes   = describe("replica_lag_bytes", "Bytes of the primary's stream that the replica has not acknowledged.", "replica")
	lagSeconds = describe("replica_lag_seconds", "Age of the replica's last acknowledgement, in whole seconds.", "replica")
)

// Primary is a server to ask for its replicas' lag.
type Primary struct {
	Address redis.Address
	Login   redis.Dialer
	// Replicas holds the pods that should follow it, by each host that they may announce.
	Replicas map[string]string
}

// collectLag asks the primary for the lag of its replicas. If it cannot, the series are absent, since an unknown lag is
// not zero.
func (p Primary) collectLag(ctx context.Context, key Key, out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	info, err := p.Login.Info(ctx, p.Address)
	if err != nil || !info.IsPrimary {
		return
	}
	// A replica that has reconnected is listed twice until its old link times out. The later entry is the live one.
	links := map[string]redis.Replica{}
	for _, replica := range info.Replicas {
		if pod, ours := p.Replicas[replica.Address.Host]; ours && replica.Online {
			links[pod] = replica
		}
	}
	for pod, link := range links {
		out <- prometheus.MustNewConstMetric(lagBytes, gauge, float64(max(0, info.Offset-link.Offset)), key.Namespace, key.Kind, key.Name, pod)
		out <- prometheus.MustNewConstMetric(lagSeconds, gauge, float64(link.LagSeconds), key.Namespace, key.Kind, key.Name, pod)
	}
}
