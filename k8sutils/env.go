package k8sutils

import (
	"fmt"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// serverEnv has the agent's variables, and those that scripts written for the Opstree pods expect.
func serverEnv(s PodSet) []corev1.EnvVar {
	portVariable := "REDIS_PORT"
	if s.IsSentinel() {
		portVariable = "SENTINEL_PORT"
	}
	env := []corev1.EnvVar{
		{Name: agentapi.EnvPod, Value: string(mustJSON(agentPod(s)))},
		fieldEnv(agentapi.EnvPodName, "metadata.name"),
		fieldEnv(agentapi.EnvPodIP, "status.podIP"),
		fieldEnv(agentapi.EnvHostIP, "status.hostIP"),
		{Name: "SERVER_MODE", Value: string(s.Mode)},
		{Name: "SETUP_MODE", Value: string(s.Mode)},
		{Name: "REDIS_ADDR", Value: localURL(s)},
		{Name: portVariable, Value: strconv.Itoa(int(s.Port))},
		// Optional, so that adding or removing a password changes no pod.
		secretEnv(s, envPassword, keyPassword),
		secretEnv(s, "REDISCLI_AUTH", keyPassword),
	}
	if s.Durable {
		env = append(env, corev1.EnvVar{Name: "PERSISTENCE_ENABLED", Value: "true"})
	}
	if s.TLS != nil {
		files := tlsFiles(s)
		env = append(env, corev1.EnvVar{Name: "TLS_MODE", Value: "true"}, corev1.EnvVar{Name: "REDIS_TLS_CERT", Value: files.Cert},
			corev1.EnvVar{Name: "REDIS_TLS_CERT_KEY", Value: files.Key}, corev1.EnvVar{Name: "REDIS_TLS_CA_CERT", Value: files.CA})
	}
	return env
}

func localURL(s PodSet) string {
	if s.TLS != nil {
		return fmt.Sprintf("rediss://localhost:%d", s.Port)
	}
	return fmt.Sprintf("redis://localhost:%d", s.Port)
}

// withEnv joins two lists of variables, keeping only the last of each name, because server-side apply refuses
// duplicates.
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

// secretEnv returns a variable that is read from the agent's Secret, and may be missing there.
func secretEnv(s PodSet, name, key string) corev1.EnvVar {
	return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: v1beta2.AgentSecretName(s.Name)}, Key: key, Optional: ptr.To(true),
	}}}
}

func hasEnv(env []corev1.EnvVar, name string) bool {
	return slices.ContainsFunc(env, func(variable corev1.EnvVar) bool { return variable.Name == name })
}

// onlyEnv returns the variables that have one of the names, in their order.
func onlyEnv(env []corev1.EnvVar, names ...string) []corev1.EnvVar {
	return slices.DeleteFunc(slices.Clone(env), func(variable corev1.EnvVar) bool { return !slices.Contains(names, variable.Name) })
}
