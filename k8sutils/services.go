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

	headless := newService(s, s.HeadlessService, ptr.Deref(config.Headless, v1beta2.ServiceOptions{}).AdditionalAnnotations)
	headless.Spec.ClusterIP = corev1.ClusterIPNone
	// A server cannot become ready until its peers have found it. A Sentinel can, and until then it would tell the clients
	// that come through this Service that there is no such group.
	headless.Spec.PublishNotReadyAddresses = !s.IsSentinel()
	addBusPort(s, headless, ptr.Deref(config.Headless, v1beta2.ServiceOptions{}).IncludeBusPort)
	services := []*corev1.Service{headless}

	// Embedded Sentinels get the additional Service only if the spec has a service block for them.
	mayHaveAdditional := !s.Embedded || s.KubernetesConfig.Service != nil
	if mayHaveAdditional && config.AdditionalEnabled() {
		additional := newService(s, v1beta2.AdditionalServiceName(s.Name),
			merge(config.Annotations, ptr.Deref(config.Additional, v1beta2.ServiceOptions{}).AdditionalAnnotations))
		if !s.ExposureWithheld(settings) {
			additional.Spec.Type = config.AdditionalType()
		}
		addBusPort(s, additional, ptr.Deref(config.Additional, v1beta2.ServiceOptions{}).IncludeBusPort)
		services = append(services, additional)
	}
	services = append(services, externalServices(s, settings)...)
	if s.Embedded {
		return append(services, peersService(s))
	}

	plain := newService(s, s.Name, nil)
	addBusPort(s, plain, config.IncludeBusPort)
	services = append(services, plain)
	if s.RedisExporter.IsEnabled() {
		port := servicePort(portExporter, s.RedisExporter.Port)
		plain.Spec.Ports = append(plain.Spec.Ports, port)
		metrics := newService(s, v1beta2.MetricsServiceName(s.Name), nil)
		metrics.Spec.Ports = []corev1.ServicePort{port}
		metrics.Labels["app.kubernetes.io/component"] = "metrics"
		services = append(services, metrics)
	}
	if s.hasPrimaryService() {
		services = append(services, primaryService(s, settings))
	}
	if s.Mode == agentapi.Replication {
		services = append(services, roleService(s, v1beta2.ReplicaServiceName(s.Name), RoleReplica))
	}
	if announcesNodePorts(s, settings) {
		services = append(services, podServices(s)...)
	}
	return append(services, peersService(s))
}

func (s PodSet) hasPrimaryService() bool {
	return s.Mode == agentapi.Replication || s.Role == RoleLeader
}

// EntryServiceName returns the Service through which clients reach an instance's first set.
func (s PodSet) EntryServiceName() string {
	if s.hasPrimaryService() {
		return v1beta2.PrimaryServiceName(s.Owner.GetName())
	}
	return s.Name
}

// peersService lists the ports that the operator and the pods dial by IP, and that the headless Service does not give
// for every pod. Nothing resolves its name. Istio uses mutual TLS toward a pod's IP only on the ports of a headless
// Service, and the prefix "tcp-" keeps it from handling the agent's calls as HTTP, which it routes by host name.
func peersService(s PodSet) *corev1.Service {
	service := newService(s, v1beta2.PeersServiceName(s.Name), nil)
	service.Annotations = ownerAnnotations(s) // The others are addressed to scrapers, load balancers and DNS controllers.
	service.Spec.ClusterIP = corev1.ClusterIPNone
	service.Spec.PublishNotReadyAddresses = true
	service.Spec.Ports = []corev1.ServicePort{servicePort("tcp-agent", s.Port+v1beta2.AgentPortOffset)}
	if s.IsCluster() {
		service.Spec.Ports = append(service.Spec.Ports, servicePort("tcp-bus", busPort(s)),
			servicePort("tcp-migration", int32(agentapi.TLSPort(int(s.Port)))))
	}
	if s.IsSentinel() {
		service.Spec.Ports = append(service.Spec.Ports, servicePort("tcp-sentinel", s.Port))
	}
	return service
}

func addBusPort(s PodSet, service *corev1.Service, wanted bool) {
	if wanted && s.IsCluster() {
		service.Spec.Ports = append(service.Spec.Ports, servicePort(portBus, busPort(s)))
	}
}

// primaryService leads to the gate if there is one. The agents then find the primary through a second port.
func primaryService(s PodSet, settings agentapi.Settings) *corev1.Service {
	service := roleService(s, v1beta2.PrimaryServiceName(s.Owner.GetName()), RolePrimary)
	if settings.Gate == nil {
		return service
	}
	direct := servicePort("tcp-direct", s.Port)
	direct.Port = int32(agentapi.DirectPort(int(s.Port)))
	service.Spec.Ports = append(service.Spec.Ports, direct)
	if settings.Gate.IsRouted {
		service.Spec.Ports[0].TargetPort = intstr.FromInt(agentapi.GatePort(int(s.Port)))
	}
	return service
}

// roleService returns a Service that selects the instance's primaries or its replicas.
func roleService(s PodSet, name, role string) *corev1.Service {
	service := newService(s, name, nil)
	service.Spec.Selector = merge(s.InstanceSelector(), map[string]string{v1beta2.LabelRedisRole: role})
	service.Labels = merge(copiedLabels(s), service.Spec.Selector)
	return service
}

func newService(s PodSet, name string, annotations map[string]string) *corev1.Service {
	meta := objectMeta(s, name)
	// ignoreAnnotations is how users keep an annotation that is meant for the Services off the pods.
	meta.Annotations = merge(scrapeAnnotations(s), copyable(s.Owner.GetAnnotations(), nil), annotations, ownerAnnotations(s))
	return &corev1.Service{
		TypeMeta:   metav1.TypeMeta{APIVersion: "v1", Kind: "Service"},
		ObjectMeta: meta,
		Spec: corev1.ServiceSpec{
			Type:     corev1.ServiceTypeClusterIP,
			Selector: s.Selector(),
			Ports:    []corev1.ServicePort{servicePort(clientPortName(s), s.Port)},
		},
	}
}

// scrapeAnnotations are set even with no exporter, as by the Opstree operator: a sidecar may serve that port.
func scrapeAnnotations(s PodSet) map[string]string {
	if s.Embedded {
		return nil
	}
	port := v1beta2.DefaultExporterPort
	if s.RedisExporter.IsEnabled() {
		port = int(s.RedisExporter.Port)
	}
	return map[string]string{"prometheus.io/scrape": "true", "prometheus.io/port": strconv.Itoa(port)}
}

func clientPortName(s PodSet) string {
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
