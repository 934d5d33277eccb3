package plugin

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

func (p *plugin) statusCommand() *cobra.Command {
	var allNamespaces bool
	command := &cobra.Command{
		Use:   "status [[KIND/]NAME]",
		Short: "Show an instance's pods, usage and backups, or list all instances, worst first",
		Example: "  kubectl redis status store    # one instance, pod by pod\n" +
			"  kubectl redis status          # the namespace\n  kubectl redis status -A       # all namespaces",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{p}.completeInstance,
		RunE: func(command *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return p.fleetStatus(command.Context(), allNamespaces)
			case allNamespaces:
				return errors.New("give a name or --all-namespaces, not both")
			default:
				return p.instanceStatus(command.Context(), args[0])
			}
		},
	}
	command.Flags().BoolVarP(&allNamespaces, "all-namespaces", "A", false, "List the instances of all namespaces")
	p.addOutputFlag(command, "the same")
	return command
}

func (p *plugin) instanceStatus(ctx context.Context, reference string) error {
	in, err := p.find(ctx, reference)
	if err != nil {
		return err
	}
	r := p.report(ctx, in)
	if p.output == formatJSON {
		return p.printJSON(r)
	}
	return p.print(r.text())
}

// observation is what could be learnt of an instance.
type observation struct {
	instance
	// pods include those of the RedisSentinels that monitor the instance.
	pods []instancePod
	// podsUnknown means that the pods could not be listed, so one that is nil may well exist.
	podsUnknown bool
	agents      map[string]agentapi.Status
	// backups is nil if they could not be read, and for a RedisSentinel.
	backups *backupSummary
	notes   []string
}

// report observes the instance and describes it. It never fails: whatever the user may not read, or does not answer,
// becomes a note.
func (p *plugin) report(ctx context.Context, in instance) report {
	observed := observation{instance: in}
	sentinels, err := p.sentinelsOf(ctx, in)
	if err != nil {
		observed.notes = append(observed.notes, "RedisSentinels are left out: "+err.Error())
	}
	for _, owner := range append([]instance{in}, sentinels...) {
		wanted, scalingIn, err := p.readPods(ctx, owner)
		if err != nil && !observed.podsUnknown {
			observed.podsUnknown = true
			observed.notes = append(observed.notes, "Nodes, states, keys, lag and usage are left out: "+err.Error())
		}
		observed.pods = slices.Concat(observed.pods, wanted, scalingIn)
	}
	if observed.agents, err = p.askAgents(ctx, observed.pods, in.primaries()); err != nil {
		observed.notes = append(observed.notes, "Keys, lag and usage are missing: "+err.Error())
	}
	if in.holdsData() {
		if known, err := readBackupState(ctx, p.client); err != nil {
			observed.notes = append(observed.notes, "Backups are left out: "+err.Error())
		} else {
			observed.backups = known.summaryOf(in, time.Now())
		}
	}
	return observed.report()
}

// sentinelsOf returns the RedisSentinels that monitor a replication.
func (p *plugin) sentinelsOf(ctx context.Context, in instance) (sentinels []instance, err error) {
	if in.kind() != v1beta2.KindRedisReplication {
		return nil, nil
	}
	var all v1beta2.RedisSentinelList
	if err := p.client.List(ctx, &all); err != nil {
		return nil, err
	}
	for _, sentinel := range all.Items {
		if (instance{Instance: &sentinel}).monitoredName() == in.GetName() {
			sentinels = append(sentinels, describe(&sentinel))
		}
	}
	return sentinels, nil
}
