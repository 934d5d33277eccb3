// Package metrics exports the state of each instance to Prometheus.
package metrics

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// Key names an instance.
type Key struct{ Namespace, Kind, Name string }

// State is what a reconcile found. If Paused is set, the other fields are not known.
type State struct {
	Paused, Ready, Stalled, DataLost bool
	DesiredPods, ReadyPods           int
	// DesiredServers and ReadyServers leave out Sentinels.
	DesiredServers, ReadyServers int
	// HasPrimary means that every shard has one.
	HasPrimary bool
	// CertificateExpiry is zero without TLS.
	CertificateExpiry time.Time
	// Primaries are those that should have replicas.
	Primaries []Primary

	// Gate is the primary's agent, if the instance has synchronous durability.
	Gate *agentapi.Client

	// Primary and ReadyReplicas describe a replication.
	Primary       string
	ReadyReplicas int

	// Members, Resharding and SlotsLeft describe a Cluster. Members counts the pods that are in a shard.
	Members    int
	Resharding bool
	SlotsLeft  int

	// Changes are the changes of primary since the last state.
	Changes []Change
}

// Change is one change of primary.
type Change struct {
	Planned bool
	// Took is zero if the operator saw only the result.
	Took time.Duration
}

// instance is the last state and what has been counted so far. It is copied for each scrape.
type instance struct {
	Key
	State
	failovers, handovers changes

	roleChanges, joins, departures, reshardsBegun, reshardsDone int
}

// Collector holds every instance's series, and drops them all with the instance.
type Collector struct {
	mutex     sync.Mutex
	instances map[Key]instance
}

// NewCollector returns a collector with no instances.
func NewCollector() *Collector { return &Collector{instances: map[Key]instance{}} }

// Update replaces an instance's state, and counts what has changed since the last.
func (c *Collector) Update(key Key, state State) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	i, known := c.instances[key]
	if known && !i.Paused && !state.Paused {
		i.countDifferences(state)
	}
	for _, change := range state.Changes {
		if change.Planned {
			i.handovers.add(change.Took)
		} else {
			i.failovers.add(change.Took)
		}
	}
	i.Key, i.State = key, state
	c.instances[key] = i
}

func (i *instance) countDifferences(next State) {
	i.roleChanges += count(next.Primary != i.Primary)
	i.joins += max(0, next.Members-i.Members)
	i.departures += max(0, i.Members-next.Members)
	i.reshardsBegun += count(next.Resharding && !i.Resharding)
	i.reshardsDone += count(!next.Resharding && i.Resharding)
}

// Forget removes an instance's series.
func (c *Collector) Forget(key Key) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	delete(c.instances, key)
}

// Describe implements prometheus.Collector.
func (c *Collector) Describe(out chan<- *prometheus.Desc) {
	for _, s := range slices.Concat(ownSeries, opstreeSeries) {
		out <- s.desc
	}
	for _, desc := range append([]*prometheus.Desc{failoverDuration, handoverDuration, lagBytes, lagSeconds}, gateSeries...) {
		out <- desc
	}
}

// Collect implements prometheus.Collector. It asks the primaries for their replicas' lag, since no reconcile runs while an
// instance is settled.
func (c *Collector) Collect(out chan<- prometheus.Metric) {
	c.mutex.Lock()
	instances := slices.Collect(maps.Values(c.instances))
	c.mutex.Unlock()

	ctx, cancel := context.WithTimeout(context.Background(), scrapeTimeout)
	defer cancel()
	var queries errgroup.Group
	queries.SetLimit(parallelQueries)
	for _, i := range instances {
		i.collect(out)
		if i.Gate != nil {
			queries.Go(func() error {
				collectGate(ctx, *i.Gate, i.Key, out)
				return nil
			})
		}
		for _, primary := range i.Primaries {
			queries.Go(func() error {
				primary.collectLag(ctx, i.Key, out)
				return nil
			})
		}
	}
	_ = queries.Wait() // No query returns an error.
}

func count(happened bool) int {
	if happened {
		return 1
	}
	return 0
}
