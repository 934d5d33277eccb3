//go:build faults

package faults

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// TestDurability takes instances with synchronous durability through planned work and faults, none of which may lose a write.
func TestDurability(t *testing.T) {
	play(t, []shape{{topology: synchronous, size: 3, volumes: true}},
		switchover, deletePrimary, rollout, killPrimary, freezePrimary, deleteEveryPod, growAndShrink, durabilityOffAndOn)
	play(t, []shape{{topology: synchronous, size: 3, volumes: true, pinned: true}}, drain, partitioned, powerOff)
}

func (in *instance) awaitQuorumOf(size int) {
	in.t.Helper()
	in.await("the quorum", func() error {
		resource := &v1beta2.RedisReplication{}
		in.must(kube.Get(ctx, in.key(), resource))
		record := resource.Status.Failover
		holds := meta.IsStatusConditionTrue(resource.Status.Conditions, v1beta2.ConditionSynchronous)
		if len(record.Quorum) != size || len(record.NextQuorum) > 0 || holds != (size > 0) {
			return fmt.Errorf("the status is %+v, with %+v", resource.Status.Conditions, record)
		}
		return nil
	})
}

var growAndShrink = scenario{
	name: "grow-and-shrink", target: plannedTarget,
	fault: each(func(tr *trial) {
		for _, size := range []int32{5, 3} {
			tr.edit(func(r *v1beta2.RedisReplication) { r.Spec.ClusterSize = size })
			tr.awaitQuorumOf(int(size))
			tr.awaitWhole()
			tr.requestPrimary(tr.servers[len(tr.servers)-1])
			tr.awaitSwitchover()
		}
	}),
}

var durabilityOffAndOn = scenario{
	name: "durability-off-and-on", target: plannedTarget,
	fault: each(func(tr *trial) {
		tr.edit(func(r *v1beta2.RedisReplication) { r.Spec.Durability = v1beta2.Asynchronous })
		tr.awaitQuorumOf(0)
		tr.awaitWhole()
		tr.await("the writers to leave the gate", func() error {
			if through, _ := tr.countWriters(); through > 0 {
				return fmt.Errorf("%d are still there", through)
			}
			return nil
		})
		tr.edit(func(r *v1beta2.RedisReplication) { r.Spec.Durability = v1beta2.Synchronous })
		tr.awaitQuorumOf(int(tr.size))
		if through, past := tr.countWriters(); through == 0 || past > 0 {
			tr.errorf("the promise holds while %d writers come through the gate, and %d past it", through, past)
		}
	}),
}

// countWriters tells the writers that come through the gate by their being on the server's Unix socket.
func (in *instance) countWriters() (through, past int) {
	list, err := call(clients, load.Send, load.Command{Address: serverAddress(in.primary), Args: []string{"client", "list"}})
	in.must(err)
	for line := range strings.Lines(list) {
		switch {
		case !strings.Contains(line, " cmd=set "):
		case strings.Contains(line, " flags=U "):
			through++
		default:
			past++
		}
	}
	return through, past
}
