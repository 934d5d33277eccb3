//go:build faults

package adoption

import (
	"fmt"
	"testing"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

func (in *instance) awaitStall(reason string) {
	in.t.Helper()
	if stall := in.awaitCondition(in.resources[0], v1beta2.ConditionStalled); stall.Reason != reason {
		in.t.Fatalf("stalled for %s, not %s: %s", stall.Reason, reason, stall.Message)
	}
}

// writeTo sets keys on one server only.
func (in *instance) writeTo(pod, prefix string) load.Keys {
	keys := in.keys(prefix, 50)
	keys.Address = in.address(pod)
	_, err := call(load.Fill, load.FillRequest{Keys: keys})
	must(in.t, err)
	return keys
}

func TestBrokenTwoPrimaries(t *testing.T) {
	t.Parallel()
	in := startAsOpstree(t, shape{name: "split"})
	in.send("split-0", "SLAVEOF", "NO", "ONE")
	ours, theirs := in.writeTo("split-1", "ours"), in.writeTo("split-0", "theirs")
	in.release()
	in.awaitStall("DataDiverged")
	in.checkKeys(ours, theirs)
	in.annotate(in.resources[0], v1beta2.AnnotationForcePrimary, "split-1")
	in.awaitReady()
	in.checkKeys(append(in.written, ours)...)
}

func TestBrokenReplicasAimedAtDeadAddress(t *testing.T) {
	t.Parallel()
	in := startAsOpstree(t, shape{name: "astray"})
	for _, name := range []string{"astray-0", "astray-2"} {
		in.send(name, "SLAVEOF", in.ip(writerPod), "6379") // Nothing listens there.
	}
	in.adopt()
	in.awaitLinks(size - 1)
}

func TestBrokenPrimaryCameBackEmpty(t *testing.T) {
	t.Parallel()
	in := startAsOpstree(t, shape{name: "emptied"})
	in.replace("emptied-1")
	in.release()
	in.awaitReady()
	in.checkKeys(in.written...)
}

func TestBrokenOpenSlot(t *testing.T) {
	t.Parallel()
	in := startAsOpstree(t, shape{name: "open", form: cluster})
	const source, target, slot = "open-leader-0", "open-leader-1", "3300" // That of {b}.
	in.writeTo(source, "{b}")
	in.send(target, "CLUSTER", "SETSLOT", slot, "IMPORTING", in.send(source, "CLUSTER", "MYID"))
	in.send(source, "CLUSTER", "SETSLOT", slot, "MIGRATING", in.send(target, "CLUSTER", "MYID"))
	if reply := in.send(source, "MIGRATE", in.ip(target), "6379", "", "0", "5000", "AUTH", password, "KEYS", "{b}:0", "{b}:1"); reply != "OK" {
		t.Fatalf("MIGRATE answered %s", reply)
	}
	in.release()
	in.awaitReady()
	in.checkKeys(append(in.written, in.keys("{b}", 50))...)
}

// The missing ConfigMap blocks the spec, and must not block the healing.
func TestOldPodsAreHealed(t *testing.T) {
	t.Parallel()
	in := startAsOpstree(t, shape{name: "healed", form: embeddedSentinels, volumes: true, config: &v1beta2.RedisConfig{
		AdditionalRedisConfig: "missing", DynamicConfig: []string{"maxmemory-samples 7"},
	}})
	in.release()
	in.awaitCondition(in.resources[0], v1beta2.ConditionAdopted)
	in.replace("healed-s-0")
	in.replace("healed-1")
	in.awaitLinks(size - 1)
	in.underLoad("after", func() {})
	if setting := in.send("healed-1", "CONFIG", "GET", "maxmemory-samples"); setting != "map[maxmemory-samples:7]" {
		t.Errorf("the restarted pod has %s", setting)
	}
	primary := in.ip(in.withRole(true))
	eventually(t, func() error {
		state, err := call(load.InspectSentinel, load.Target{Address: in.address("healed-s-0"), Group: in.target().Group})
		if err == nil && state.Primary != (load.Peer{Host: primary, Flags: "master"}) {
			err = fmt.Errorf("the restarted Sentinel monitors %v", state.Primary)
		}
		return err
	})
}
