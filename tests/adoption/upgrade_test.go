//go:build faults

package adoption

import (
	"os"
	"os/exec"
	"testing"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func TestUpgrade(t *testing.T) {
	command := os.Getenv("UPGRADE_COMMAND")
	if command == "" {
		t.Fatal("start this test with hack/upgrade.sh")
	}
	var instances []*instance
	for _, s := range []shape{{name: "group", form: embeddedSentinels, volumes: true}, {name: "shards", form: cluster}} {
		in := newInstance(t, s)
		must(t, kube.Create(ctx, in.resources[0]))
		in.awaitReady()
		in.preload()
		instances = append(instances, in)
	}
	upgrade := func() {
		if output, err := exec.CommandContext(t.Context(), command).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
	}
	group, shards := instances[0], instances[1]
	group.undisturbed("upgrade", func() { shards.undisturbed("upgrade", upgrade) })
	for _, in := range instances {
		before, _ := in.identities()
		in.underLoad("switchover", func() {
			// Ready for a new generation is the new operator's verdict that no pod is outdated.
			in.patch(in.resources[0], `{"spec":{"kubernetesConfig":{"ignoreAnnotations":["unused"]}}}`)
			in.awaitCondition(in.resources[0], v1beta2.ConditionReady)
			in.switchTo(in.withRole(false))
		})
		after, _ := in.identities()
		same(t, "pods", before, after)
	}
}
