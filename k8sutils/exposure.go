package k8sutils

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const envPassword = "REDIS_PASSWORD"

func passwordFromEnv(s PodSet) bool { return hasEnv(s.Env, envPassword) }

// SetsPasswordVariable reports whether a container has REDIS_PASSWORD, which is how the Opstree operator sets a password.
func SetsPasswordVariable(container corev1.Container) bool { return hasEnv(container.Env, envPassword) }

// PasswordVariable returns the REDIS_PASSWORD of spec.env, or nil if there is none.
func (s PodSet) PasswordVariable() *corev1.EnvVar {
	for _, variable := range slices.Backward(s.Env) {
		if variable.Name == envPassword {
			return &variable
		}
	}
	return nil
}

// ExposureNeedsAuth reports whether the spec exposes the servers outside the Kubernetes cluster, and does not allow that
// without a password.
func (s PodSet) ExposureNeedsAuth() bool {
	onHost := s.HostPort != 0 || s.HostNetwork
	hasServices := s.KubernetesConfig.Service.External() || s.ExternalAccess != nil
	asked := onHost || s.WantsNodePorts() || hasServices
	return asked && !v1beta2.AllowsUnauthenticatedAccess(s.Owner)
}

// ExposureWithheld reports whether the spec's host port, host network or external Service is left out for now, because the
// servers may not ask for a password. An adopted instance keeps the exposure that it came with.
func (s PodSet) ExposureWithheld(settings agentapi.Settings) bool {
	// Some server may not have taken in a new password yet.
	wasOpen := slices.ContainsFunc(settings.Retiring, func(old agentapi.RetiredPassword) bool { return len(old.Password) == 0 })
	open := wasOpen || !s.RequiresAuth(settings)
	return open && s.ExposureNeedsAuth() && !s.Adopted()
}

// RequiresAuth reports whether a server with these settings asks clients for a password.
func (s PodSet) RequiresAuth(settings agentapi.Settings) bool {
	return settings.RequiresLogin(passwordFromEnv(s))
}

// OnHost reports whether a pod's server listens on a port of its node.
func OnHost(spec corev1.PodSpec) bool {
	hasHostPort := func(port corev1.ContainerPort) bool { return port.HostPort != 0 }
	if spec.HostNetwork {
		return true
	}
	return len(spec.Containers) > 0 && slices.ContainsFunc(spec.Containers[0].Ports, hasHostPort)
}

// HasPasswordVariable reports whether a pod's agent takes its password from spec.env.
func HasPasswordVariable(spec corev1.PodSpec) bool {
	declared, _ := AgentPodOf(&spec)
	return declared.PasswordFromEnv
}

// AccessContainers trims a pod's containers, for the cache, to what OnHost and HasPasswordVariable read. For most pods
// that is nothing. OnHost still works without HostNetwork, since such a pod has host ports too.
func AccessContainers(spec corev1.PodSpec) []corev1.Container {
	if !OnHost(spec) && !HasPasswordVariable(spec) {
		return nil
	}
	server := spec.Containers[0]
	env := onlyEnv(server.Env, agentapi.EnvPod)
	return []corev1.Container{{Ports: server.Ports, Env: env}}
}
