package k8sutils

import (
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// Services returns the set's Services. Selectors hold only fixed labels, so no edit of the resource can empty one.
func (s PodSet) Services(settings agentapi.Settings) []*corev1.Service {
	if s.Replicas == 0 {
		return nil
	}
	config := ptr.Deref(s.KubernetesConfig.Service, v1beta2.ServiceConfig{})

	headless := s.service(s.Headless, ptr.Deref(config.Headless, v1beta2.ServiceOptions{}).AdditionalAnnotations)
	// Peers must find a pod before it is ready, which it becomes only through them.
	headless.Spec.ClusterIP, headless.Spec.PublishNotReadyAddresses = corev1.ClusterIPNone, true
	s.addBusPort(headless, ptr.Deref(config.Headless, v1beta2.ServiceOptions{}).IncludeBusPort)
	services := []*corev1.Service{headless}

	if config.AdditionalEnabled() && (!s.Embedded || s.KubernetesConfig.Service != nil) {
		additional := s.service(v1beta2.AdditionalServiceName(s.Name),
			merge(config.Annotations, ptr.Deref(config.Additional, v1beta2.ServiceOptions{}).AdditionalAnnotations))
		if !s.Unexposed(settings) {
			additional.Spec.Type = config.AdditionalType()
		}
		s.addBusPort(additional, ptr.Deref(config.Additional, v1beta2.ServiceOptions{}).IncludeBusPort)
		services = append(services, additional)
	}
	if s.Embedded {
		return services
	}

	plain := s.service(s.Name, nil)
	s.addBusPort(plain, config.IncludeBusPort)
	services = append(services, plain)
	if s.RedisExporter.IsEnabled() {
		port := servicePort(portExporter, s.RedisExporter.Port)
		plain.Spec.Ports = append(plain.Spec.Ports, port)
		metrics := s.service(v1beta2.MetricsServiceName(s.Name), nil)
		metrics.Spec.Ports = []corev1.ServicePort{port}
		metrics.Labels["app.kubernetes.io/component"] = "metrics"
		services = append(services, metrics)
	}
	if s.Mode == agentapi.Replication || s.Role == RoleLeader {
		services = append(services, s.roleService(v1beta2.PrimaryServiceName(s.Owner.GetName()), RolePrimary))
	}
	if s.Mode == agentapi.Replication {
		services = append(services, s.roleService(v1beta2.ReplicaServiceName(s.Name), RoleReplica))
	}
	if s.AnnouncesNodePorts(settings) {
		services = append(services, s.podServices()...)
	}
	return services
}

func (s PodSet) addBusPort(service *corev1.Service, wanted bool) {
	if wanted && s.IsCluster() {
		service.Spec.Ports = append(service.Spec.Ports, servicePort(portBus, s.busPort()))
	}
}

func (s PodSet) roleService(name, role string) *corev1.Service {
	service := s.service(name, nil)
	service.Spec.Selector = merge(s.InstanceSelector(), map[string]string{v1beta2.LabelRedisRole: role})
	service.Labels = merge(s.copiedLabels(), service.Spec.Selector)
	return service
}

func (s PodSet) service(name string, annotations map[string]string) *corev1.Service {
	meta := s.objectMeta(name)
	var scrape map[string]string
	if s.RedisExporter.IsEnabled() {
		scrape = map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": strconv.Itoa(int(s.RedisExporter.Port))}
	}
	// ignoreAnnotations is how users keep an annotation that is meant for the Services off the pods.
	meta.Annotations = merge(scrape, copyable(s.Owner.GetAnnotations(), nil), annotations, s.marks())
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: s.Selector(),
			Ports:    []corev1.ServicePort{servicePort(s.clientPortName(), s.Port)},
		},
	}
}

func (s PodSet) clientPortName() string {
	switch {
	case s.Embedded:
		return "sentinel"
	case s.IsSentinel():
		return "sentinel-client"
	default:
		return "redis-client"
	}
}

func servicePort(name string, port int32) corev1.ServicePort {
	return corev1.ServicePort{Name: name, Port: port, TargetPort: intstr.FromInt32(port), Protocol: corev1.ProtocolTCP}
}
