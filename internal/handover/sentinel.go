package handover

import (
	"context"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// hearSentinels learns who monitors the primary, and at which epoch, from the hellos that they publish on it.
func (h Handover) hearSentinels(ctx context.Context, primary *redis.Conn) ([]redis.Hello, error) {
	count, err := primary.Sentinels(ctx)
	if err != nil || count == 0 {
		return nil, err
	}
	listener, err := h.DialPrimary(ctx)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	ctx, cancel := context.WithTimeout(ctx, helloLimit)
	defer cancel()
	return listener.HearHellos(ctx, count), nil
}

// announce repeats each Sentinel's hello with the new primary and the next epoch, which is how Sentinels tell each
// other of a failover. Replication carries the message to every server that they listen on.
func announce(ctx context.Context, target replica, hellos []redis.Hello) error {
	ctx, cancel := context.WithTimeout(ctx, callLimit)
	defer cancel()
	var epoch int64
	for _, hello := range hellos {
		epoch = max(epoch, hello.Epoch+1, hello.ConfigEpoch+1)
	}
	for _, hello := range hellos {
		hello.Primary, hello.Epoch, hello.ConfigEpoch = target.address, epoch, epoch
		if err := target.conn.SayHello(ctx, hello); err != nil {
			return err
		}
	}
	return nil
}
