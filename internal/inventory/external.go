package inventory

import (
	"cmp"
	"context"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redis"
)

func (r Reader) externalAddresses(ctx context.Context, w *Workload) (map[string]redis.Address, error) {
	if w.ExternalAccess == nil {
		return nil, nil
	}
	addresses := map[string]redis.Address{}
	for _, pod := range w.Pods {
		service := &corev1.Service{}
		if err := r.Cached.Get(ctx, r.Key(v1beta2.ExternalServiceName(pod.Name)), service); client.IgnoreNotFound(err) != nil {
			return nil, err
		}
		if !BelongsTo(service, w.Owner) {
			continue
		}
		if address, exists := w.ExternalAddress(pod.Name, service); exists {
			addresses[pod.Name] = address
		}
	}
	return addresses, nil
}

// ExternalAddress returns where clients outside Kubernetes reach the pod now, or false if they do not.
func (p Pod) ExternalAddress() (redis.Address, bool) {
	address := p.Workload.External[p.Name]
	if p.Exists() {
		address.Host = cmp.Or(address.Host, p.Object.Status.HostIP)
	}
	return address, address.Host != "" && address.Port != 0
}
