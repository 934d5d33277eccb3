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
	asked := s.HostPort != 0 || s.KubernetesConfig.Service.External()
	return asked && !s.guarded(settings) && !v1beta2.AllowsUnauthenticatedAccess(s.Owner)
}

func (s PodSet) guarded(settings agentapi.Settings) bool {
	for _, user := range settings.Users {
		if user.Name == redisconf.DefaultUser {
			return !slices.Contains(user.Rules, "nopass") || slices.Contains(user.Rules, "off")
		}
	}
	return len(settings.Password) > 0 || s.passwordFromEnv()
}

func hasEnv(env []corev1.EnvVar, name string) bool {
	return slices.ContainsFunc(env, func(variable corev1.EnvVar) bool { return variable.Name == name })
}
