package health

import (
	"testing"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/observe"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/topology"
)

func TestOnlyAnEmptyReplicationIsNotPolledWhileItsPodsStart(t *testing.T) {
	server := func(mode agentapi.Mode, state topology.State, keys int64) *observe.Server {
		target := observe.Target{Set: &observe.Set{Mode: mode}, Member: topology.Member{State: state}}
		return &observe.Server{Target: target, Info: redis.Info{Keys: keys}}
	}
	for name, test := range map[string]struct {
		other *observe.Server
		want  bool
	}{
		"the other is empty":        {server(agentapi.Replication, topology.Up, 0), true},
		"the other may be syncing":  {server(agentapi.Replication, topology.Up, 5), false},
		"the other does not answer": {server(agentapi.Replication, topology.Unreachable, 0), false},
		"the other gossips":         {server(agentapi.Cluster, topology.Up, 0), false},
	} {
		servers := observe.Servers{server(agentapi.Replication, topology.Gone, 0), test.other}
		if got := awaitsOnlyPodStarts(servers, topology.Step{Reason: topology.WaitingForPods}); got != test.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
