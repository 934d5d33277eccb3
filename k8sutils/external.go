package k8sutils

import (
	"cmp"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
)

const annotationExternalDNS = "external-dns.alpha.kubernetes.io/hostname"

// externalServices returns the Service that externalAccess gives each pod. While their exposure is withheld they stay, as
// ClusterIP, since that change is applied before the pods lose a password and a deletion only afterwards.
func externalServices(s PodSet, settings agentapi.Settings) (services []*corev1.Service) {
	access := s.ExternalAccess
	if access == nil {
		return nil
	}
	for ordinal := range s.Replicas {
		pod := v1beta2.PodName(s.Name, ordinal)
		service := newService(s, v1beta2.ExternalServiceName(pod), nil)
		service.Annotations = merge(access.Annotations, ownerAnnotations(s))
		service.Spec.Selector[appsv1.StatefulSetPodNameLabel] = pod
		// Clients are sent to a server the moment that it has its role, and a load balancer is slow to learn of readiness.
		service.Spec.PublishNotReadyAddresses = !s.IsSentinel()
		if s.IsSentinel() {
			service.Spec.Ports[0].TargetPort = intstr.FromInt(agentapi.ExternalPort(int(s.Port)))
		}
		if !s.ExposureWithheld(settings) {
			service.Spec.Type, service.Spec.LoadBalancerSourceRanges = access.Type, access.LoadBalancerSourceRanges
			if name := externalName(s, pod); name != "" {
				service.Annotations[annotationExternalDNS] = name
			}
		}
		services = append(services, service)
	}
	return services
}

func externalName(s PodSet, pod string) string {
	if s.ExternalAccess.Domain == "" {
		return ""
	}
	return pod + "." + s.ExternalAccess.DomainName()
}

// ExternalAddress returns where a pod's Service takes clients from outside, or false if it does not yet. An empty host
// stands for the pod's node.
func (s PodSet) ExternalAddress(pod string, service *corev1.Service) (redis.Address, bool) {
	port, balancers := service.Spec.Ports[0], service.Status.LoadBalancer.Ingress
	switch {
	case service.Spec.Type == corev1.ServiceTypeNodePort:
		return redis.Address{Host: externalName(s, pod), Port: int(port.NodePort)}, true
	case service.Spec.Type == corev1.ServiceTypeLoadBalancer && len(balancers) > 0:
		return redis.Address{Host: cmp.Or(externalName(s, pod), balancers[0].IP, balancers[0].Hostname), Port: int(port.Port)}, true
	default:
		return redis.Address{}, false
	}
}
