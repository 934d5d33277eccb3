package metrics

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

var (
	cart   = Key{"shop", v1beta2.KindRedisReplication, "cart"}
	shards = Key{"shop", v1beta2.KindRedisCluster, "cart"}
)

const (
	ofCart    = `{kind="RedisReplication",name="cart",namespace="shop"}`
	ofShards  = `{kind="RedisCluster",name="cart",namespace="shop"}`
	ofOpstree = `{instance="cart",namespace="shop"}`
)

// scrape returns the values by series, as Prometheus would read them.
func scrape(t *testing.T, c *Collector) map[string]float64 {
	t.Helper()
	registry, response := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
	registry.MustRegister(c)
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/", nil))
	if response.Code != http.StatusOK {
		t.Fatal(response.Body)
	}
	values := map[string]float64{}
	for line := range strings.Lines(response.Body.String()) {
		if fields := strings.Fields(line); fields[0] != "#" {
			value, err := strconv.ParseFloat(fields[1], 64)
			redistest.Must(t, err)
			values[fields[0]] = value
		}
	}
	return values
}

func expect(t *testing.T, c *Collector, want map[string]float64) {
	t.Helper()
	got := scrape(t, c)
	for series, value := range want {
		if actual, exists := got[series]; !exists || actual != value {
			t.Errorf("%s is %v (exists: %t), want %v", series, actual, exists, value)
		}
	}
}

func TestAReplicationFailsOverAndHandsOver(t *testing.T) {
	c := NewCollector()
	c.Update(cart, State{Primary: "cart-0", HasPrimary: true})
	c.Update(cart, State{})
	c.Update(cart, State{Primary: "cart-1", HasPrimary: true, Changes: []Change{{Took: 2 * time.Second}}})
	c.Update(cart, State{Primary: "cart-2", HasPrimary: true, Changes: []Change{{}}})
	c.Update(cart, State{
		Primary: "cart-0", HasPrimary: true, DesiredServers: 3, ReadyServers: 2, ReadyReplicas: 1,
		CertificateExpiry: time.Unix(1900000000, 0), Changes: []Change{{Planned: true, Took: 250 * time.Millisecond}},
	})
	bucket := `redis_operator_failover_duration_seconds_bucket{kind="RedisReplication",name="cart",namespace="shop",le=%q}`
	expect(t, c, map[string]float64{
		"redis_operator_instance_ready" + ofCart:                           0,
		"redis_operator_instance_has_primary" + ofCart:                     1,
		"redis_operator_failovers_total" + ofCart:                          2,
		"redis_operator_failover_duration_seconds_count" + ofCart:          1,
		fmt.Sprintf(bucket, "1"):                                           0,
		fmt.Sprintf(bucket, "2.5"):                                         1,
		"redis_operator_handovers_total" + ofCart:                          1,
		"redis_operator_handover_duration_seconds_sum" + ofCart:            0.25,
		"redis_operator_certificate_expiration_timestamp_seconds" + ofCart: 1900000000,
		"redisreplication_skipreconcile" + ofOpstree:                       0,
		"redisreplication_has_master" + ofOpstree:                          1,
		"redisreplication_master_role_changes_total" + ofOpstree:           4,
		"redisreplication_replicas_size_desired" + ofOpstree:               3,
		"redisreplication_replicas_size_current" + ofOpstree:               2,
		"redisreplication_replicas_size_mismatch" + ofOpstree:              1,
		"redisreplication_connected_slaves_total" + ofOpstree:              1,
	})
}

func TestAClusterGrowsAndShrinks(t *testing.T) {
	c := NewCollector()
	for _, state := range []State{
		{Members: 6}, {Members: 8, Resharding: true, SlotsLeft: 4096}, {Members: 8, Ready: true}, {Paused: true}, {Members: 8},
		{Members: 7, DesiredServers: 6, Resharding: true, SlotsLeft: 100},
	} {
		c.Update(shards, state)
	}
	expect(t, c, map[string]float64{
		"redis_operator_reshard_slots_left" + ofShards:     100,
		"rediscluster_healthy" + ofOpstree:                 0,
		"rediscluster_skipreconcile" + ofOpstree:           0,
		"rediscluster_replicas_size_desired" + ofOpstree:   6,
		"rediscluster_adding_node_attempt" + ofOpstree:     2,
		"rediscluster_remove_follower_attempt" + ofOpstree: 1,
		"rediscluster_reshard_total" + ofOpstree:           2,
		"rediscluster_rebalance_total" + ofOpstree:         1,
	})
}

func TestAPausedInstanceClaimsNothingAboutItsHealth(t *testing.T) {
	c := NewCollector()
	c.Update(cart, State{Paused: true})
	expect(t, c, map[string]float64{"redis_operator_instance_paused" + ofCart: 1, "redisreplication_skipreconcile" + ofOpstree: 1})
	for series := range scrape(t, c) {
		if strings.Contains(series, "ready") || strings.Contains(series, "_has_") {
			t.Errorf("%s exists", series)
		}
	}
}

func TestSeriesGoWithTheirInstance(t *testing.T) {
	c := NewCollector()
	c.Update(shards, State{Ready: true})
	namesake := scrape(t, c)
	c.Update(cart, State{Changes: []Change{{}}})
	c.Forget(cart)
	if got := scrape(t, c); !maps.Equal(got, namesake) {
		t.Errorf("left are %v", slices.Sorted(maps.Keys(got)))
	}
	c.Update(cart, State{})
	expect(t, c, map[string]float64{"redis_operator_failovers_total" + ofCart: 0})
}

func TestLagIsReadAtEachScrape(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		primary := redistest.Start(t, build, "repl-diskless-sync-delay 0\n")
		follow := fmt.Sprintf("replicaof %s %d\nreplica-announce-ip ", primary.Address.Host, primary.Address.Port)
		replica := redistest.Start(t, build, follow+"ours\n")
		redistest.Start(t, build, follow+"stranger\n")
		c := NewCollector()
		c.Update(cart, State{Primaries: []Primary{{Address: primary.Address, Replicas: map[string]string{"ours": "cart-1"}}}})
		lagIs := func(what string, holds func(bytes float64) bool) {
			redistest.Eventually(t, "the lag is "+what, func() error {
				bytes, exists := scrape(t, c)[`redis_operator_replica_lag_bytes{kind="RedisReplication",name="cart",namespace="shop",replica="cart-1"}`]
				return redistest.Expect(exists && holds(bytes), bytes, nil)
			})
		}
		lagSeries := func() int {
			return strings.Count(fmt.Sprint(scrape(t, c)), "replica_lag_bytes")
		}

		lagIs("0", func(bytes float64) bool { return bytes == 0 })
		redistest.Must(t, replica.Process.Signal(syscall.SIGSTOP))
		redistest.Must(t, primary.Client.Set(t.Context(), "key", strings.Repeat("x", 5000), 0).Err())
		lagIs("that of the write", func(bytes float64) bool { return bytes > 5000 })
		redistest.Must(t, replica.Process.Signal(syscall.SIGCONT))
		lagIs("0 again", func(bytes float64) bool { return bytes == 0 })
		if got := lagSeries(); got > 1 {
			t.Errorf("%d replicas are reported, and only one is ours", got)
		}

		redistest.Must(t, primary.Process.Signal(syscall.SIGSTOP))
		if got := lagSeries(); got != 0 {
			t.Errorf("a silent primary yields %d lags", got)
		}
	})
}
