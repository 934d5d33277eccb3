//go:build faults

package faults

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// awaitWhole waits for Ready, and for the servers and Sentinels to bear it out: just after a fault it is stale.
func (in *instance) awaitWhole() {
	in.t.Helper()
	in.await("the instance to be whole", in.checkWhole)
}

func (in *instance) checkWhole() error {
	if in.topology == sharded {
		return in.checkWholeCluster()
	}
	resource, err := in.checkReady()
	if err != nil {
		return err
	}
	servers, err := readyPods(in.name, resource.Spec.ClusterSize)
	if err != nil {
		return err
	}
	index := slices.IndexFunc(servers, func(pod corev1.Pod) bool { return pod.Name == resource.Status.MasterNode })
	if index < 0 {
		return fmt.Errorf("status.masterNode is %q", resource.Status.MasterNode)
	}
	primary := servers[index]
	for _, pod := range servers {
		if err := checkRole(pod, primary); err != nil {
			return fmt.Errorf("%s, with %s as status.masterNode: %w", pod.Name, primary.Name, err)
		}
	}
	sentinels, err := in.checkSentinels(primary)
	if err != nil {
		return err
	}
	in.resource, in.servers, in.sentinels, in.primary = resource, servers, sentinels, primary
	return nil
}

func (in *instance) checkReady() (*v1beta2.RedisReplication, error) {
	resource, err := in.get()
	if err != nil {
		return nil, err
	}
	if err := checkCondition(resource.Status.CommonStatus, resource.Generation, v1beta2.ConditionReady); err != nil {
		return nil, err
	}
	if in.topology != separate {
		return resource, nil
	}
	var sentinel v1beta2.RedisSentinel
	if err := kube.Get(ctx, in.key(), &sentinel); err != nil {
		return nil, err
	}
	if err := checkCondition(sentinel.Status.CommonStatus, sentinel.Generation, v1beta2.ConditionReady); err != nil {
		return nil, fmt.Errorf("the RedisSentinel: %w", err)
	}
	return resource, nil
}

func checkCondition(status v1beta2.CommonStatus, generation int64, condition string) error {
	if status.ObservedGeneration == generation && meta.IsStatusConditionTrue(status.Conditions, condition) {
		return nil
	}
	var states []string
	for _, c := range status.Conditions {
		states = append(states, fmt.Sprintf("%s=%s (%s: %s)", c.Type, c.Status, c.Reason, c.Message))
	}
	return fmt.Errorf("not %s at generation %d; at %d: %s", condition, generation, status.ObservedGeneration, strings.Join(states, ", "))
}

func checkRole(pod, primary corev1.Pod) error {
	state, err := call(clients, load.InspectServer, serverAddress(pod))
	if err != nil {
		return err
	}
	label, right := "master", state.Primary
	if pod.Name != primary.Name {
		label, right = "slave", !state.Primary && state.LinkUp && isHostOf(state.Follows, primary)
	}
	if found := pod.Labels[v1beta2.LabelRedisRole]; !right || found != label {
		return fmt.Errorf("it has the label %q and says %+v", found, state)
	}
	return nil
}

func (in *instance) checkSentinels(primary corev1.Pod) ([]corev1.Pod, error) {
	if !in.hasSentinel() {
		return nil, nil
	}
	sentinels, err := readyPods(in.sentinelStatefulSet(), sentinelCount)
	if err != nil {
		return nil, err
	}
	return sentinels, in.askSentinels(sentinels, func(state load.SentinelState) bool {
		byName := state.Primary.Host != primary.Status.PodIP
		return isHostOf(state.Primary.Host, primary) && state.Primary.Flags == "master" && byName == in.hostnames
	})
}

// askSentinels returns an error for each Sentinel whose view is not right.
func (in *instance) askSentinels(sentinels []corev1.Pod, right func(load.SentinelState) bool) error {
	var errs []error
	for _, pod := range sentinels {
		state, err := call(clients, load.InspectSentinel, load.Target{Address: sentinelAddress(pod), Group: in.entrance().Group})
		if err == nil && !right(state) {
			err = fmt.Errorf("%s knows %+v", pod.Name, state)
		}
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// knowsEveryMember reports whether a Sentinel has a live link to each replica and peer, with or without ghosts.
func (in *instance) knowsEveryMember(state load.SentinelState) bool {
	live := func(peers []load.Peer, flags string, pods []corev1.Pod) (count int) {
		for _, pod := range pods {
			if slices.ContainsFunc(peers, func(p load.Peer) bool { return p.Flags == flags && isHostOf(p.Host, pod) }) {
				count++
			}
		}
		return count
	}
	return live(state.Replicas, "slave", in.replicas()) == len(in.servers)-1 &&
		live(state.Sentinels, "sentinel", in.sentinels) == sentinelCount-1
}

func (in *instance) awaitInformedSentinels() {
	in.t.Helper()
	in.await("the Sentinels to know every member", func() error { return in.askSentinels(in.sentinels, in.knowsEveryMember) })
}

func (in *instance) awaitNoGhosts() {
	in.t.Helper()
	in.await("the Sentinels to know every member and no other", func() error {
		return in.askSentinels(in.sentinels, func(state load.SentinelState) bool {
			return in.knowsEveryMember(state) && len(state.Replicas) == len(in.servers)-1 && len(state.Sentinels) == sentinelCount-1
		})
	})
}

func (in *instance) awaitEqualCopies() {
	in.t.Helper()
	for _, group := range in.groups() {
		in.await("every server to hold as many keys", func() error {
			var counts []int64
			for _, pod := range group {
				state, err := call(clients, load.InspectServer, serverAddress(pod))
				if err != nil {
					return err
				}
				counts = append(counts, state.Keys)
			}
			if slices.Min(counts) != slices.Max(counts) {
				return fmt.Errorf("they hold %v", counts)
			}
			return nil
		})
	}
}

func isHostOf(host string, pod corev1.Pod) bool {
	return host == pod.Status.PodIP || strings.HasPrefix(host, pod.Name+".")
}
