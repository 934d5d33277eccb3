package metrics

import (
	"context"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

var (
	barrierDuration = describe("gate_barrier_duration_seconds", "Time that a majority took to confirm the writes so far.")
	barrierFailures = describe("gate_barrier_failures_total", "Barriers that failed, each of which disconnected the clients.")
	gateConnections = describe("gate_connections", "Connections through the gate.")
	heldReplies     = describe("gate_held_replies", "Connections with a reply that waits for a barrier.")
	heldBytes       = describe("gate_held_bytes", "Bytes of the replies that wait for a barrier.")
	gateReplies     = describe("gate_replies_total", "Replies that have waited for a barrier. Those of a pipeline can count as one.")

	gateSeries = []*prometheus.Desc{barrierDuration, barrierFailures, gateConnections, heldReplies, heldBytes, gateReplies}
)

// collectGate asks the agent of a primary with synchronous durability. If it cannot, the series are absent.
func collectGate(ctx context.Context, agent agentapi.Client, key Key, out chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	gate, err := agent.GateStatistics(ctx)
	if err != nil {
		return
	}
	labels := []string{key.Namespace, key.Kind, key.Name}
	buckets := map[float64]uint64{}
	for microseconds, count := range gate.Barriers.WithinMicroseconds {
		buckets[(time.Duration(microseconds) * time.Microsecond).Seconds()] = count
	}
	out <- prometheus.MustNewConstHistogram(barrierDuration, gate.Barriers.Passed, gate.Barriers.Took.Seconds(), buckets, labels...)
	out <- prometheus.MustNewConstMetric(barrierFailures, counter, float64(gate.Barriers.Failed), labels...)
	out <- prometheus.MustNewConstMetric(gateConnections, gauge, float64(gate.Connections), labels...)
	out <- prometheus.MustNewConstMetric(heldReplies, gauge, float64(gate.HeldReplies), labels...)
	out <- prometheus.MustNewConstMetric(heldBytes, gauge, float64(gate.HeldBytes), labels...)
	out <- prometheus.MustNewConstMetric(gateReplies, counter, float64(gate.Replies), labels...)
}
