package health

import (
	"context"
	"errors"
	"net"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/timing"
)

// routeCheckInterval is the pause between two tries of a Service, and the timeout of each.
const routeCheckInterval = 250 * time.Millisecond

// RouteCheck holds Ready back while the Service that clients write through takes no connection. If the route was slow to
// come, it waits for timing.LateRoute in all, so that the other nodes have it too. The zero value is ready to use, for
// one instance.
type RouteCheck struct {
	// failingSince is when the first try failed, since the instance was last Ready or had another problem.
	failingSince time.Time
	// isSlow means that the route has taken longer than timing.SlowRoute, so that other nodes may get it later still.
	isSlow bool
}

// Check is for an instance that has no other problem. It gives up after timing.LateRoute, since the operator may be the
// only one that cannot reach the Service.
func (c *RouteCheck) Check(ctx context.Context, snapshot inventory.Snapshot) (report status.Report) {
	if status.ConditionsOf(snapshot.Instance).IsTrue(v1beta2.ConditionReady) {
		c.Reset()
		return report
	}
	host := snapshot.Main.ServiceHost(snapshot.Main.EntryServiceName()) + "." // The dot spares the search domains.
	service := redis.Address{Host: host, Port: int(snapshot.Main.Port)}
	if c.mustWait(time.Now(), func() bool { return isUnrouted(ctx, service) }) {
		report.NotReady(waitingForServices())
		report.RequeueIn(routeCheckInterval)
	}
	return report
}

// Reset forgets the tries so far.
func (c *RouteCheck) Reset() { *c = RouteCheck{} }

func (c *RouteCheck) mustWait(now time.Time, isUnrouted func() bool) bool {
	if !c.failingSince.IsZero() && now.Sub(c.failingSince) >= timing.LateRoute {
		return false
	}
	if c.isSlow {
		return true
	}
	if !isUnrouted() {
		return false
	}
	if c.failingSince.IsZero() {
		c.failingSince = now
	}
	c.isSlow = now.Sub(c.failingSince) > timing.SlowRoute
	return true
}

// isUnrouted reports whether a connection to the Service fails. A name that does not resolve does not count, because the
// operator may have the wrong cluster domain.
func isUnrouted(ctx context.Context, service redis.Address) bool {
	socket, err := (&net.Dialer{Timeout: routeCheckInterval}).DialContext(ctx, "tcp", service.String())
	if err == nil {
		_ = socket.Close()
		return false
	}
	_, isUnresolved := errors.AsType[*net.DNSError](err)
	return !isUnresolved
}
