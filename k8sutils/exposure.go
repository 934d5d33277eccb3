package k8sutils

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

const envPassword = "REDIS_PASSWORD"

func (s PodSet) passwordFromEnv() bool { return hasEnv(s.Env, envPassword) }

// Unexposed reports whether the spec asks for a way in from outside the cluster that is withheld, because anyone could
// use it.
func (s PodSet) Unexposed(settings agentapi.Settings) bool {
	service := s.KubernetesConfig.Service
	asked := s.HostPort != 0 || service.External() || s.IsCluster() && service.AdditionalType() == corev1.ServiceTypeNodePort
	// Some server may not have taken in a new password yet.
	wasOpen := slices.ContainsFunc(settings.Retiring, func(old agentapi.RetiredPassword) bool { return len(old.Password) == 0 })
	return asked && (wasOpen || !s.Guarded(settings)) && !s.Adopted() && !v1beta2.AllowsUnauthenticatedAccess(s.Owner)
}

// Guarded reports whether a server with these settings asks clients for a password.
func (s PodSet) Guarded(settings agentapi.Settings) bool {
	for _, user := range settings.Users {
		if user.Name == redisconf.DefaultUser {
			return !user.Open()
		}
	}
	return len(settings.Password) > 0 || s.passwordFromEnv()
}

func hasEnv(env []corev1.EnvVar, name string) bool {
	return slices.ContainsFunc(env, func(variable corev1.EnvVar) bool { return variable.Name == name })
}
