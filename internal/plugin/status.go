package plugin

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

func (p *plugin) statusCommand() *cobra.Command {
	command := p.onInstance(&cobra.Command{
		Use:   "status [KIND/]NAME",
		Short: "Show shards, roles, nodes, lag, slots and whatever is blocking",
	}, 0, func(ctx context.Context, in instance, _ []string) error {
		r := p.report(ctx, in)
		if p.output == formatJSON {
			return p.printJSON(r)
		}
		return p.print(r.text())
	})
	p.addOutputFlag(command, "the same")
	return command
}

// sighting is what could be learnt of an instance.
type sighting struct {
	instance
	// slots include those of the RedisSentinels that watch the instance.
	slots []slot
	// podsUnknown means that a slot with no pod may well have one.
	podsUnknown bool
	agents      map[string]agentapi.Status
	notes       []string
}

// report never fails: whatever the user may not read, or does not answer, becomes a note.
func (p *plugin) report(ctx context.Context, in instance) report {
	seen := sighting{instance: in}
	watchers, err := p.watchersOf(ctx, in)
	if err != nil {
		seen.notes = append(seen.notes, "RedisSentinels are left out: "+err.Error())
	}
	for _, owner := range append([]instance{in}, watchers...) {
		wanted, surplus, err := p.withPods(ctx, owner)
		if err != nil && !seen.podsUnknown {
			seen.podsUnknown, seen.notes = true, append(seen.notes, "Nodes, states, keys and lag are left out: "+err.Error())
		}
		seen.slots = slices.Concat(seen.slots, wanted, surplus)
	}
	if seen.agents, err = p.askAgents(ctx, seen.slots, in.primaries()); err != nil {
		seen.notes = append(seen.notes, "Keys and lag are missing: "+err.Error())
	}
	return seen.report()
}

// watchersOf returns the RedisSentinels that monitor a replication.
func (p *plugin) watchersOf(ctx context.Context, in instance) (watchers []instance, err error) {
	if in.kind() != v1beta2.KindRedisReplication {
		return nil, nil
	}
	var all v1beta2.RedisSentinelList
	if err := p.client.List(ctx, &all); err != nil {
		return nil, err
	}
	for _, sentinel := range all.Items {
		if config := sentinel.Spec.RedisSentinelConfig; config != nil && config.RedisReplicationName == in.GetName() {
			watchers = append(watchers, describe(&sentinel))
		}
	}
	return watchers, nil
}
