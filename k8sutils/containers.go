package k8sutils

import (
	"fmt"
	"path"
	"slices"
	"strconv"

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

func (s PodSet) resources() corev1.ResourceRequirements { return orNone(s.KubernetesConfig.Resources) }

func orNone(resources *corev1.ResourceRequirements) corev1.ResourceRequirements {
	return ptr.Deref(resources, corev1.ResourceRequirements{})
}

func (s PodSet) initContainers() []corev1.Container {
	containers := []corev1.Container{{
		Name:            v1beta2.ContainerAgentInit,
		Image:           s.AgentImage,
		ImagePullPolicy: corev1.PullIfNotPresent,
		Command:         []string{"/agent", "install", agentPath},
		// The server's own, so that neither the pod's QoS class nor its share of a quota changes.
		Resources:                s.resources(),
		SecurityContext:          s.serverSecurityContext(),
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
			SecurityContext: s.containerSecurityContext(own.SecurityContext),
			VolumeMounts:    slices.Concat(s.dataMounts(), s.generatedMounts(v1beta2.VolumeConfig)),
		})
	}
	return containers
}

func (s PodSet) containers(settings agentapi.Settings) []corev1.Container {
	containers := []corev1.Container{s.serverContainer(settings)}
	if s.RedisExporter.IsEnabled() {
		containers = append(containers, s.exporterContainer())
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
			SecurityContext: s.containerSecurityContext(sidecar.SecurityContext),
			VolumeMounts:    sidecar.Mounts,
		})
	}
	return containers
}

func (s PodSet) serverSecurityContext() *corev1.SecurityContext {
	if s.SecurityContext == nil && !s.Adopted() {
		return s.containerSecurityContext(&corev1.SecurityContext{ReadOnlyRootFilesystem: ptr.To(true)})
	}
	return s.containerSecurityContext(s.SecurityContext)
}

func (s PodSet) serverContainer(settings agentapi.Settings) corev1.Container {
	client := corev1.ContainerPort{Name: s.clientPortName(), ContainerPort: s.Port, Protocol: corev1.ProtocolTCP}
	if !s.Unexposed(settings) {
		client.HostPort = s.HostPort
	}
	ports := []corev1.ContainerPort{client, {Name: portAgent, ContainerPort: s.Port + v1beta2.AgentPortOffset, Protocol: corev1.ProtocolTCP}}
	if s.IsCluster() {
		ports = append(ports, corev1.ContainerPort{Name: portBus, ContainerPort: s.busPort(), Protocol: corev1.ProtocolTCP})
	}
	return corev1.Container{
		Name:            s.Container(),
		Image:           s.KubernetesConfig.Image,
		ImagePullPolicy: s.KubernetesConfig.ImagePullPolicy,
		Command:         []string{agentPath, "run"},
		Env:             withEnv(s.serverEnv(), s.Env),
		Ports:           ports,
		Resources:       s.resources(),
		SecurityContext: s.serverSecurityContext(),
		VolumeMounts:    slices.Concat(s.dataMounts(), s.generatedMounts()),
		// A new primary gets no clients until it is ready, so readiness is checked often.
		ReadinessProbe: probe(s.ReadinessProbe, agentapi.PathReady, corev1.Probe{PeriodSeconds: 1, TimeoutSeconds: 3, FailureThreshold: 3}),
		// A restart costs a lone server its memory, so liveness waits out a minute of silence.
		LivenessProbe:            probe(s.LivenessProbe, agentapi.PathLive, corev1.Probe{PeriodSeconds: 10, TimeoutSeconds: 5, FailureThreshold: 6}),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}

func probe(given *corev1.Probe, agentPath string, timings corev1.Probe) *corev1.Probe {
	chosen := ptr.Deref(given, timings)
	if chosen.ProbeHandler == (corev1.ProbeHandler{}) {
		chosen.HTTPGet = &corev1.HTTPGetAction{Path: agentPath, Port: intstr.FromString(portAgent)}
	}
	return &chosen
}

// serverEnv has the agent's variables, and those that scripts written for the Opstree pods expect.
func (s PodSet) serverEnv() []corev1.EnvVar {
	portVariable := "REDIS_PORT"
	if s.IsSentinel() {
		portVariable = "SENTINEL_PORT"
	}
	env := []corev1.EnvVar{
		{Name: agentapi.EnvPod, Value: string(mustJSON(s.agentPod()))},
		fieldEnv(agentapi.EnvPodName, "metadata.name"),
		fieldEnv(agentapi.EnvPodIP, "status.podIP"),
		fieldEnv(agentapi.EnvHostIP, "status.hostIP"),
		{Name: "SERVER_MODE", Value: string(s.Mode)},
		{Name: "SETUP_MODE", Value: string(s.Mode)},
		{Name: "REDIS_ADDR", Value: s.localURL()},
		{Name: portVariable, Value: strconv.Itoa(int(s.Port))},
		// Optional, so that adding or removing a password changes no pod.
		s.secretEnv(envPassword, keyPassword),
		s.secretEnv("REDISCLI_AUTH", keyPassword),
	}
	if s.Durable {
		env = append(env, corev1.EnvVar{Name: "PERSISTENCE_ENABLED", Value: "true"})
	}
	if s.TLS != nil {
		files := s.tlsFiles()
		env = append(env, corev1.EnvVar{Name: "TLS_MODE", Value: "true"}, corev1.EnvVar{Name: "REDIS_TLS_CERT", Value: files.Cert},
			corev1.EnvVar{Name: "REDIS_TLS_CERT_KEY", Value: files.Key}, corev1.EnvVar{Name: "REDIS_TLS_CA_CERT", Value: files.CA})
	}
	return env
}

func (s PodSet) localURL() string {
	if s.TLS != nil {
		return fmt.Sprintf("rediss://localhost:%d", s.Port)
	}
	return fmt.Sprintf("redis://localhost:%d", s.Port)
}

func (s PodSet) exporterContainer() corev1.Container {
	exporter := s.RedisExporter
	env := []corev1.EnvVar{
		{Name: "REDIS_ADDR", Value: s.localURL()},
		{Name: "REDIS_EXPORTER_WEB_LISTEN_ADDRESS", Value: fmt.Sprintf(":%d", exporter.Port)},
	}
	if !hasEnv(exporter.Env, envPassword) && !hasEnv(exporter.Env, "REDIS_USER") {
		env = append(env, corev1.EnvVar{Name: "REDIS_USER", Value: agentapi.ExporterUser}, s.secretEnv(envPassword, keyExporterPassword))
	}
	if s.TLS != nil {
		files := s.tlsFiles()
		env = append(env,
			corev1.EnvVar{Name: "REDIS_EXPORTER_TLS_CLIENT_CERT_FILE", Value: files.Cert},
			corev1.EnvVar{Name: "REDIS_EXPORTER_TLS_CLIENT_KEY_FILE", Value: files.Key},
			// It dials localhost, which the certificate need not name.
			corev1.EnvVar{Name: "REDIS_EXPORTER_SKIP_TLS_VERIFICATION", Value: "true"})
	}
	return corev1.Container{
		Name:            v1beta2.ContainerExporter,
		Image:           exporter.Image,
		ImagePullPolicy: exporter.ImagePullPolicy,
		Env:             withEnv(env, exporter.Env),
		Ports:           []corev1.ContainerPort{{Name: portExporter, ContainerPort: exporter.Port, Protocol: corev1.ProtocolTCP}},
		Resources:       orNone(exporter.Resources),
		SecurityContext: s.containerSecurityContext(exporter.SecurityContext),
		VolumeMounts:    slices.Concat(s.generatedMounts(v1beta2.VolumeTLS), s.Extra.Mounts),
	}
}

// withEnv returns both lists with only the last variable of each name, as server-side apply refuses duplicates.
func withEnv(generated, own []corev1.EnvVar) []corev1.EnvVar {
	var env []corev1.EnvVar
	all := slices.Concat(generated, own)
	for i, variable := range all {
		if !hasEnv(all[i+1:], variable.Name) {
			env = append(env, variable)
		}
	}
	return env
}

func fieldEnv(name, fieldPath string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{FieldRef: &corev1.ObjectFieldSelector{FieldPath: fieldPath}}}
}

func (s PodSet) secretEnv(name, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: v1beta2.AgentSecretName(s.Name)}, Key: key, Optional: ptr.To(true),
	}}}
}
