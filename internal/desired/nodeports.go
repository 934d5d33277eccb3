package desired

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// readNodePorts returns the ports that the Services of a Cluster's pods have been given so far, by pod.
func readNodePorts(ctx context.Context, reader inventory.Reader, w *inventory.Workload) (map[string]agentapi.NodePorts, error) {
	if !w.WantsNodePorts() {
		return nil, nil
	}
	all := map[string]agentapi.NodePorts{}
	for _, pod := range w.Pods {
		service := &corev1.Service{}
		if err := reader.Cached.Get(ctx, reader.Key(pod.Name), service); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if ports, ok := k8sutils.NodePortsOf(service); ok && inventory.BelongsTo(service, w.Owner) {
			all[pod.Name] = ports
		}
	}
	return all, nil
}
