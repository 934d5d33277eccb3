package agentapi

import (
	"context"
	"net/http"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// PathExternal is a call between agents. It returns the pod's external address, or the zero one if it has none.
const PathExternal = "/v1/external"

// ExternalAddress asks where clients outside Kubernetes reach the agent's server.
func (c Client) ExternalAddress(ctx context.Context) (redis.Address, error) {
	return call[redis.Address](ctx, c, http.MethodGet, PathExternal, nil)
}
