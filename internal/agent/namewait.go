package agent

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// nameSamples is how many lookups in a row must be right. Each replica of the cluster's DNS has a cache of its own.
const nameSamples = 8

// nameWaiter delays a Cluster's handover, while writes still flow, until the target's DNS name leads to it. After the
// target's pod has been replaced, as in a rollout, caches would send the redirected clients to its old address.
type nameWaiter struct {
	env    *environment
	status *statusStore
	server *localServer
}

// await waits until the name to which clients are redirected leads to the target. It returns at once if they are
// redirected to IP addresses.
func (w nameWaiter) await(ctx context.Context, target redis.Address) {
	var name string
	err := w.server.do(ctx, func(ctx context.Context, conn *redis.Conn) (err error) {
		name, err = conn.RedirectName(ctx, target.Host)
		return err
	})
	if err != nil {
		w.env.log.Error("Cannot tell under which name clients know the handover's target", "error", err)
	}
	isPodName := strings.Contains(name, ".svc.") // An external name leads to a load balancer or a node.
	if isPodName && !w.awaitName(ctx, name, target.Host) {
		w.env.log.Info("Handing over although the target's name does not lead to it", "name", name)
	}
}

// awaitName reports whether the name has come to lead to the IP address. It gives up once no cache can be the cause, once
// the server stops serving, and in time for a pod that has to stop.
func (w nameWaiter) awaitName(ctx context.Context, name, ip string) bool {
	cachesExpireAt := time.Now().Add(timing.DNSCache + 2*time.Second)
	for !w.leadsTo(ctx, name, ip) {
		current := w.status.read()
		mustStop := current.Stopping && time.Since(current.stoppingSince) >= w.env.gracePeriod()/3
		isServing := current.State == agentapi.Up || current.State == agentapi.Busy
		isWorthWaiting := isServing && !mustStop && time.Now().Before(cachesExpireAt)
		if !isWorthWaiting || !sleep(ctx, steadyPollInterval) {
			return false
		}
	}
	return true
}

func (w nameWaiter) leadsTo(ctx context.Context, name, ip string) bool {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	for range nameSamples {
		if addresses, _ := w.env.LookupHost(ctx, name); !slices.Contains(addresses, ip) {
			return false
		}
	}
	return true
}
