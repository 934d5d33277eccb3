package plugin

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func (p *plugin) restartCommand() *cobra.Command {
	var limit time.Duration
	command := p.onInstance(&cobra.Command{
		Use:   "restart [KIND/]NAME",
		Short: "Replace the pods one by one, replicas first",
	}, 0, func(ctx context.Context, in instance, _ []string) error { return p.restart(ctx, in, limit) })
	addTimeoutFlag(command, &limit, 30*time.Minute)
	p.addOutputFlag(command, "the status afterwards")
	return command
}

// restart goes by the pods' revisions: an annotation changes no generation, so Ready alone may be from before it.
func (p *plugin) restart(ctx context.Context, before instance, limit time.Duration) error {
	slots, _, err := p.withPods(ctx, before)
	if err != nil {
		return err
	}
	old := map[string]string{}
	for _, s := range slots {
		if old[s.name] = s.revision(); s.heldBack() {
			p.say("The updateStrategy holds back %s", s.name)
		}
	}
	if len(slices.DeleteFunc(slots, slot.heldBack)) == 0 {
		return fmt.Errorf("%s has no pod that the operator may restart", before)
	}
	if err := p.request(ctx, before, v1beta2.AnnotationRestart, time.Now().UTC().Format(time.RFC3339Nano)); err != nil {
		return err
	}
	var now instance
	var count string
	err = p.follow(ctx, limit, func(ctx context.Context) (_ progress, err error) {
		// The pods are read first, so that Ready is no older than they are.
		slots, _, err := p.withPods(ctx, before)
		if err != nil {
			return progress{}, err
		}
		if now, err = p.reread(ctx, before); err != nil {
			return progress{}, err
		}
		slots = slices.DeleteFunc(slots, func(s slot) bool { return s.heldBack() || !slices.ContainsFunc(now.slots(), named(s.name)) })
		total := len(slots)
		left := len(slices.DeleteFunc(slots, func(s slot) bool { return s.ready() && s.revision() != old[s.name] }))
		count = fmt.Sprintf("%d of %d pods restarted", total-left, total)
		if now.conditions().ready() {
			return progress{done: left == 0, text: count}, now.halt()
		}
		return progress{text: count + ". " + now.conditions().summary()}, now.halt()
	})
	if err != nil {
		return err
	}
	return p.conclude(ctx, now, count)
}

func (s slot) heldBack() bool { return s.set.HeldBack(s.ordinal) }

func (s slot) revision() string {
	if s.pod == nil {
		return ""
	}
	return s.pod.Annotations[k8sutils.AnnotationRevision]
}
