package controllers

import (
	"context"

	"github.com/redis-operator/redis-operator/internal/topology"
)

// tendStandalone treats a Redis as a group of one, which starts as its own primary.
func tendStandalone(ctx context.Context, p *pass) error {
	w := p.workloads[0]
	if !w.running() {
		return nil
	}
	o := p.observeGroup(ctx, topology.Record{})
	return p.carryOut(ctx, &o)
}

// running reports whether there are pods of ours to look after, or will be.
func (w *workload) running() bool { return w.stored != nil && len(w.slots) > 0 }
