package k8sutils

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const portBus = "redis-bus"

// WantsNodePorts reports whether the spec gives each pod of a Cluster a NodePort Service of its own.
func (s PodSet) WantsNodePorts() bool {
	return s.IsCluster() && s.KubernetesConfig.Service.AdditionalType() == corev1.ServiceTypeNodePort
}

// announcesNodePorts reports whether each pod is to be known by a port of its node.
func announcesNodePorts(s PodSet, settings agentapi.Settings) bool {
	return s.WantsNodePorts() && !s.ExposureWithheld(settings)
}

// podServices returns a NodePort Service for each pod.
func podServices(s PodSet) (services []*corev1.Service) {
	for ordinal := range s.Replicas {
		name := v1beta2.PodName(s.Name, ordinal)
		service := newService(s, name, nil)
		service.Spec.Selector[appsv1.StatefulSetPodNameLabel] = name
		service.Spec.Ports = append(service.Spec.Ports, servicePort(portBus, busPort(s)))
		service.Spec.Type = corev1.ServiceTypeNodePort
		// The Cluster bus runs through this Service, and a pod cannot become ready without the bus.
		service.Spec.PublishNotReadyAddresses = true
		services = append(services, service)
	}
	return services
}

// NodePortsOf returns the ports that Kubernetes has given to a pod's own Service, or false if it has none.
func NodePortsOf(service *corev1.Service) (ports agentapi.NodePorts, ok bool) {
	for _, port := range service.Spec.Ports {
		if port.Name == portBus {
			ports.Bus = int(port.NodePort)
		} else {
			ports.Client = int(port.NodePort)
		}
	}
	return ports, ports.Bus != 0 && ports.Client != 0
}
