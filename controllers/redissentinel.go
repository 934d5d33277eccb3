package controllers

import (
	"context"
	"errors"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// tendSentinel looks after the pods. What they monitor is set by their replication's pass.
func tendSentinel(ctx context.Context, p *pass) error {
	w := p.workloads[0]
	p.instance.(*v1beta2.RedisSentinel).Status.ScaleStatus = w.scaleStatus()
	if !w.running() {
		return nil
	}
	var data []*server
	var primary string
	if w.Watch != nil {
		replication, err := p.loadReplication(ctx, w)
		if _, missing := errors.AsType[*hindrance](err); missing {
			return nil // It blocks the spec too, and is reported there.
		} else if err != nil {
			return err
		}
		primary = replication.Owner.(*v1beta2.RedisReplication).Status.MasterNode
		for _, s := range replication.slots {
			data = append(data, &server{slot: s})
		}
	}
	sentinels := p.observe(ctx, w)
	return p.tendSentinelPods(ctx, w, sentinels, sentinelViews(sentinels, data), primary)
}

// loadReplication returns the data pods that a set of Sentinels monitors.
func (p *pass) loadReplication(ctx context.Context, sentinels *workload) (*workload, error) {
	name, replication := sentinels.Watch.Replication, &v1beta2.RedisReplication{}
	if err := p.client.Get(ctx, p.keyOf(name), replication); apierrors.IsNotFound(err) {
		return nil, waiting(v1beta2.ReasonReplicationMissing, "RedisReplication %q does not exist", name)
	} else if err != nil {
		return nil, err
	}
	replication.Default()
	w, err := p.load(ctx, k8sutils.Describe(replication, p.platform)[0])
	if err == nil && w.stored == nil {
		err = waiting(v1beta2.ReasonReplicationMissing, "RedisReplication %q has not started; its conditions say why", name)
	}
	return w, err
}
