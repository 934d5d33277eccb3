package k8sutils

import (
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const (
	portAgent    = "agent"
	portExporter = "redis-exporter"
)

var agentPath = path.Join(agentapi.BinaryDir, "agent")

func serverResources(s PodSet) corev1.ResourceRequirements {
	return orNone(s.KubernetesConfig.Resources)
}

func orNone(resources *corev1.ResourceRequirements) corev1.ResourceRequirements {
	return ptr.Deref(resources, corev1.ResourceRequirements{})
}

func hasUserContainers(s PodSet) bool { return len(s.Sidecars) > 0 || s.InitContainer.IsEnabled() }

func initContainers(s PodSet) []corev1.Container {
	containers := []corev1.Container{{
		Name:            v1beta2.ContainerAgentInit,
		Image:           s.AgentImage,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         []string{"/agent", "install", agentPath},
		// The server's own, so that neither the pod's QoS class nor its share of a quota changes.
		Resources:                serverResources(s),
		SecurityContext:          serverSecurityContext(s),
		VolumeMounts:             []corev1.VolumeMount{{Name: v1beta2.VolumeAgent, MountPath: v1beta2.MountAgent}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}}
	if own := s.InitContainer; own.IsEnabled() {
		containers = append(containers, corev1.Container{
			Name:            v1beta2.InitContainerName(s.Name),
			Image:           own.Image,
			ImagePullPolicy: own.ImagePullPolicy,
			Command:         own.Command,
			Args:            own.Args,
			Env:             withEnv(nil, own.Env),
			Resources:       orNone(own.Resources),
			SecurityContext: containerSecurityContext(s, own.SecurityContext),
			VolumeMounts:    slices.Concat(dataMounts(s), generatedMounts(s, v1beta2.VolumeConfig)),
		})
	}
	return containers
}

func podContainers(s PodSet, settings agentapi.Settings) []corev1.Container {
	containers := []corev1.Container{serverContainer(s, settings)}
	if s.RedisExporter.IsEnabled() {
		containers = append(containers, exporterContainer(s))
	}
	for _, sidecar := range s.Sidecars {
		containers = append(containers, corev1.Container{
			Name:            sidecar.Name,
			Image:           sidecar.Image,
			ImagePullPolicy: sidecar.ImagePullPolicy,
			Command:         sidecar.Command,
			Env:             withEnv(nil, sidecar.Env),
			Ports:           sidecar.Ports,
			Resources:       orNone(sidecar.Resources),
			SecurityContext: containerSecurityContext(s, sidecar.SecurityContext),
			VolumeMounts:    sidecar.Mounts,
		})
	}
	return containers
}

func serverContainer(s PodSet, settings agentapi.Settings) corev1.Container {
	client := corev1.ContainerPort{Name: clientPortName(s), ContainerPort: s.Port, Protocol: corev1.ProtocolTCP}
	if !s.ExposureWithheld(settings) {
		client.HostPort = s.HostPort
	}
	ports := []corev1.ContainerPort{client, {Name: portAgent, ContainerPort: s.Port + v1beta2.AgentPortOffset, Protocol: corev1.ProtocolTCP}}
	if s.IsCluster() {
		ports = append(ports, corev1.ContainerPort{Name: portBus, ContainerPort: busPort(s), Protocol: corev1.ProtocolTCP})
	}
	return corev1.Container{
		Name:            s.ContainerName(),
		Image:           s.KubernetesConfig.Image,
		ImagePullPolicy: s.KubernetesConfig.ImagePullPolicy,
		Command:         []string{agentPath, "run"},
		Env:             withEnv(serverEnv(s), s.Env),
		Ports:           ports,
		Resources:       serverResources(s),
		SecurityContext: serverSecurityContext(s),
		VolumeMounts:    slices.Concat(dataMounts(s), generatedMounts(s)),
		// A new primary gets no clients until it is ready, so readiness is checked often.
		ReadinessProbe: probe(s.ReadinessProbe, agentapi.PathReady, corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 3}),
		// A restart loses the data of a server with no volume or replica, so liveness waits out a minute of silence.
		LivenessProbe:            probe(s.LivenessProbe, agentapi.PathLive, corev1.Probe{PeriodSeconds: 10, TimeoutSeconds: 5, FailureThreshold: 6}),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

// probe returns the user's probe, or one with the default timings. If it has no handler, it asks the agent at
// httpPath.
func probe(given *corev1.Probe, httpPath string, timings corev1.Probe) *corev1.Probe {
	chosen := ptr.Deref(given, timings)
	if chosen.ProbeHandler == (corev1.ProbeHandler{}) {
		chosen.HTTPGet = &corev1.HTTPGetAction{Path: httpPath, Port: intstr.FromString(portAgent)}
	}
	return &chosen
}
