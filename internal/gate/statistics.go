package gate

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// barrierBounds are the upper bounds of the histogram of barriers, in microseconds.
var barrierBounds = []int64{100, 250, 500, 1000, 2500, 5000, 10_000, 25_000, 100_000, 500_000, 2_500_000}

type statistics struct {
	connections, heldReplies, heldBytes, replies atomic.Int64

	mutex    sync.Mutex
	barriers agentapi.BarrierStatistics
}

// heldReply is counted until it is released.
type heldReply struct {
	stats *statistics
	size  int64
}

func (s *statistics) hold(size int) heldReply {
	s.replies.Add(1)
	s.heldReplies.Add(1)
	s.heldBytes.Add(int64(size))
	return heldReply{s, int64(size)}
}

func (r heldReply) release() {
	r.stats.heldReplies.Add(-1)
	r.stats.heldBytes.Add(-r.size)
}

func (s *statistics) addBarrier(took time.Duration, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if err != nil {
		s.barriers.Failed++
		return
	}
	s.barriers.Passed++
	s.barriers.Took += took
	if s.barriers.WithinMicroseconds == nil {
		s.barriers.WithinMicroseconds = map[int64]uint64{}
	}
	if i, _ := slices.BinarySearch(barrierBounds, took.Microseconds()); i < len(barrierBounds) {
		s.barriers.WithinMicroseconds[barrierBounds[i]]++
	}
}

// Statistics returns what the gate holds now, and what it has done since it was made.
func (g *Gate) Statistics() agentapi.GateStatistics {
	s := &g.stats
	s.mutex.Lock()
	defer s.mutex.Unlock()
	barriers := s.barriers
	barriers.WithinMicroseconds = map[int64]uint64{}
	var total uint64
	for _, bound := range barrierBounds {
		total += s.barriers.WithinMicroseconds[bound]
		barriers.WithinMicroseconds[bound] = total
	}
	return agentapi.GateStatistics{
		Connections: s.connections.Load(), HeldReplies: s.heldReplies.Load(), HeldBytes: s.heldBytes.Load(), Replies: s.replies.Load(),
		Barriers: barriers,
	}
}
