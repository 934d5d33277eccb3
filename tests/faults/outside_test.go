//go:build faults

package faults

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// outsideClients is no pod. It runs on a machine that reaches only the nodes and the load balancers.
const outsideClients writerPod = "outside"

func outsideSocket() string { return filepath.Join(settings.clusterState, "outside-writer.sock") }

func startOutsideClients(t *testing.T) {
	_ = os.Remove(outsideSocket())
	command := exec.Command(settings.clusterScript, "outside", os.Getenv("FAULT_WRITER_PROGRAM"))
	command.Env = append(os.Environ(), load.EnvSocket+"="+outsideSocket())
	lifeline, err := command.StdinPipe()
	must(t, err)
	must(t, command.Start())
	t.Cleanup(func() {
		_ = lifeline.Close()
		_ = command.Wait()
	})
	must(t, poll(patience, func() error {
		_, err := call(outsideClients, load.Health, load.None{})
		return err
	}))
}

func callOutside[Reply any](path string, body []byte, reply *Reply) error {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) {
		return (&net.Dialer{}).DialContext(ctx, "unix", outsideSocket())
	}
	client := http.Client{Transport: &http.Transport{DialContext: dial, DisableKeepAlives: true}}
	response, err := client.Post("http://writer/"+path, "application/json", bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s %s: %s", outsideClients, path, answer)
	}
	return json.Unmarshal(answer, reply)
}

// fromOutside has a stock client outside the pod network follow a rollout, which loses nothing, and then a failover.
func fromOutside(kind corev1.ServiceType) scenario {
	return scenario{
		name: "outside-by-" + string(kind), promise: confirmedWrites,
		prepare: each(func(in *instance) {
			in.clearBackOff()
			in.patchAll(`{"metadata":{"annotations":{%q:"true"}},"spec":{"externalAccess":{"type":%q}}}`, v1beta2.AnnotationAllowUnauthenticated, kind)
			in.awaitWhole()
		}),
		fault: func(t *testing.T, trials []*trial) {
			var loads []*sideLoad
			for _, tr := range trials {
				loads = append(loads, tr.startSideLoad(outsideClients, tr.externalEntrance()))
				tr.requestRestart()
			}
			for i, tr := range trials {
				tr.awaitRollout()
				tr.note = "outside: " + loads[i].finish()
			}
			for _, tr := range trials {
				during := tr.startSideLoad(outsideClients, tr.externalEntrance())
				tr.checkReplicationIsInside()
				tr.must(tr.process(tr.primary).kill())
				during.awaitWrites()
				tr.awaitWhole()
				during.discard()
			}
		},
	}
}

// externalEntrance returns the external address of one Sentinel or node, from which a client must find all others.
func (in *instance) externalEntrance() load.Target {
	target, pod := in.entrance(), in.servers[0].Name
	if in.hasSentinel() {
		pod = in.sentinels[0].Name
	}
	target.Address = ""
	for _, status := range in.statuses() {
		target.Address = cmp.Or(status.ExternalAddresses[pod], target.Address)
	}
	if target.Address == "" {
		in.must(fmt.Errorf("the status has no external address of %s", pod))
	}
	return target
}

func (in *instance) checkReplicationIsInside() {
	for _, pod := range in.servers {
		state := in.inspect(pod)
		isFollowed := func(other corev1.Pod) bool { return isHostOf(state.Follows, other) }
		if !state.Primary && !slices.ContainsFunc(in.servers, isFollowed) {
			in.errorf("%s replicates from %s, which is no pod's address", pod.Name, state.Follows)
		}
	}
}
