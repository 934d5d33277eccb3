package agentapi

import (
	"context"
	"net/http"
	"time"

	"github.com/redis-operator/redis-operator/internal/quorum"
)

// PathGate returns the GateStatistics.
const PathGate = "/v1/gate"

// Gate is what the agents of a replication with synchronous durability are told.
type Gate struct {
	Quorum quorum.Rule `json:"quorum"`
	// IsRouted means that the primary's Service leads to the gate.
	IsRouted bool `json:"isRouted,omitempty"`
}

// GateStatus is what an agent reports while its settings have a Gate.
type GateStatus struct {
	// Quorum is the rule that the gate goes by. HasPassed means that the server is a primary, and that a barrier has
	// passed under that rule.
	Quorum    quorum.Rule `json:"quorum,omitzero"`
	HasPassed bool        `json:"hasPassed,omitempty"`
	// IsOnlyRoute means that no client is left which the primary's Service has led past the gate.
	IsOnlyRoute bool `json:"isOnlyRoute,omitempty"`
}

// GateStatistics count from the start of the agent. A reply is what one read from the server has returned.
type GateStatistics struct {
	Connections int64             `json:"connections"`
	HeldReplies int64             `json:"heldReplies"`
	HeldBytes   int64             `json:"heldBytes"`
	Replies     int64             `json:"replies"`
	Barriers    BarrierStatistics `json:"barriers"`
}

// BarrierStatistics is a histogram of the barriers that have passed, and the number of the others.
type BarrierStatistics struct {
	Passed uint64        `json:"passed"`
	Failed uint64        `json:"failed"`
	Took   time.Duration `json:"took"`
	// WithinMicroseconds has how many took at most each of some times.
	WithinMicroseconds map[int64]uint64 `json:"withinMicroseconds"`
}

// GateStatistics asks the agent what its gate has done.
func (c Client) GateStatistics(ctx context.Context) (GateStatistics, error) {
	return call[GateStatistics](ctx, c, http.MethodGet, PathGate, nil)
}
