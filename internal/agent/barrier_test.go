package agent

import (
	"errors"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// The server would be suspended a moment later, so no test of a whole agent can see this.
func TestBeforeRedis7TheGateNeedsTheLease(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		conn := redistest.Dial(t, redistest.Start(t, build, "").Address, redis.Dialer{})
		info, err := conn.Info(t.Context())
		redistest.Must(t, err)
		env, status := &environment{}, newStatusStore("pod-0")
		env.Name = "pod-0"
		store := newSettingsStore(env, status)
		store.get().Gate = &agentapi.Gate{Quorum: quorum.Rule{Current: quorum.Set{env.Name}}}
		barrier := &replicaBarrier{env: env, status: status, settings: store, lease: &leaseState{}, server: conn.Barrier(info.Engine, time.Minute)}

		err = barrier.Pass(t.Context())
		if isRefused := errors.Is(err, errNoMajority); isRefused == info.Engine.AtLeast(7, 0) {
			t.Errorf("with no lease, the barrier of %v returns %v", info.Engine, err)
		}
	})
}
