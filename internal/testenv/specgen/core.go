package specgen

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func stringMap(t *rapid.T) map[string]string {
	return pick(t, nil, map[string]string{"example.com/key": "value"}, map[string]string{})
}

func pullPolicy(t *rapid.T) corev1.PullPolicy {
	return pick(t, "", corev1.PullAlways, corev1.PullIfNotPresent, corev1.PullNever)
}

func resources(t *rapid.T) corev1.ResourceRequirements {
	amounts := func(cpu, memory string) corev1.ResourceList {
		return pick(t, nil, corev1.ResourceList{},
			corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu)},
			corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)})
	}
	return corev1.ResourceRequirements{Requests: amounts("101m", "16Mi"), Limits: amounts("1", pick(t, "16Mi", "128Mi", "64G"))}
}

// env can repeat a name, and can set one that the operator generates. Kubernetes allows both.
func env(t *rapid.T) []corev1.EnvVar {
	return list(t,
		corev1.EnvVar{Name: "GREETING", Value: pick(t, "", "two words")},
		corev1.EnvVar{Name: pick(t, "TOKEN", "GREETING", "REDIS_PASSWORD", "REDIS_ADDR"), ValueFrom: new(secretSource())},
	)
}

func secretSource() corev1.EnvVarSource {
	return corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: "redis-secret"}, Key: "password",
	}}
}

func securityContext(t *rapid.T) corev1.SecurityContext {
	return corev1.SecurityContext{
		RunAsUser:                maybe(t, pick[int64](t, 0, 999)),
		ReadOnlyRootFilesystem:   maybe(t, flip(t)),
		AllowPrivilegeEscalation: maybe(t, flip(t)),
	}
}

func podSecurityContext(t *rapid.T) corev1.PodSecurityContext {
	return corev1.PodSecurityContext{RunAsUser: maybe(t, pick[int64](t, 0, 1000)), FSGroup: maybe[int64](t, 1000)}
}

func placement(t *rapid.T) v1beta2.Placement {
	return v1beta2.Placement{
		NodeSelector: stringMap(t),
		Affinity:     optional(t, affinity),
		Tolerations:  list(t, corev1.Toleration{Key: pick(t, "", "dedicated"), Operator: corev1.TolerationOpExists}),
		TopologySpreadConstraints: list(t, corev1.TopologySpreadConstraint{
			MaxSkew:           1,
			TopologyKey:       pick(t, corev1.LabelTopologyZone, corev1.LabelHostname),
			WhenUnsatisfiable: pick(t, corev1.ScheduleAnyway, corev1.DoNotSchedule),
			LabelSelector:     optional(t, selector),
		}),
		SecurityContext:               optional(t, securityContext),
		TerminationGracePeriodSeconds: maybe(t, pick[int64](t, 0, 1, 30, 3600)),
	}
}

func affinity(t *rapid.T) corev1.Affinity {
	return corev1.Affinity{
		NodeAffinity: optional(t, func(t *rapid.T) corev1.NodeAffinity {
			return corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: list(t, corev1.PreferredSchedulingTerm{Weight: 1})}
		}),
		PodAntiAffinity: optional(t, func(t *rapid.T) corev1.PodAntiAffinity {
			return corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: list(t,
				corev1.PodAffinityTerm{TopologyKey: corev1.LabelHostname, LabelSelector: optional(t, selector)})}
		}),
	}
}

func selector(t *rapid.T) metav1.LabelSelector {
	return metav1.LabelSelector{MatchLabels: stringMap(t)}
}

func probes(t *rapid.T) v1beta2.Probes {
	return v1beta2.Probes{ReadinessProbe: optional(t, probe), LivenessProbe: optional(t, probe)}
}

func probe(t *rapid.T) corev1.Probe {
	return corev1.Probe{
		ProbeHandler: pick(t,
			corev1.ProbeHandler{},
			corev1.ProbeHandler{Exec: &corev1.ExecAction{Command: []string{"redis-cli", "ping"}}},
			corev1.ProbeHandler{TCPSocket: &corev1.TCPSocketAction{Port: intstr.FromInt32(v1beta2.RedisPort)}},
		),
		InitialDelaySeconds: number(t, 0, 30),
		TimeoutSeconds:      number(t, 0, 5),
		PeriodSeconds:       number(t, 0, 15),
		SuccessThreshold:    number(t, 0, 1),
		FailureThreshold:    number(t, 0, 5),
	}
}

func claim(t *rapid.T) corev1.PersistentVolumeClaim {
	if flip(t) {
		return corev1.PersistentVolumeClaim{}
	}
	return corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{Name: pick(t, "", "mine"), Labels: stringMap(t), Annotations: stringMap(t)},
		Spec: corev1.PersistentVolumeClaimSpec{
			AccessModes: list(t, pick(t, corev1.ReadWriteOnce, corev1.ReadWriteOncePod)),
			Resources: corev1.VolumeResourceRequirements{
				Requests: pick(t, nil, corev1.ResourceList{corev1.ResourceStorage: resource.MustParse("5Gi")}, corev1.ResourceList{}),
			},
			StorageClassName: maybe(t, pick(t, "fast", "")),
			VolumeMode:       maybe(t, corev1.PersistentVolumeFilesystem),
		},
	}
}
