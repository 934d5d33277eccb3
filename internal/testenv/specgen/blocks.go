package specgen

import (
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

func commonSpec(t *rapid.T) v1beta2.CommonSpec {
	return v1beta2.CommonSpec{
		KubernetesConfig:   kubernetesConfig(t),
		RedisExporter:      optional(t, exporter),
		TLS:                maybe(t, tls(t)),
		Sidecars:           list(t, sidecar(t), v1beta2.Sidecar{Name: "bare", Image: "busybox"}),
		InitContainer:      optional(t, initContainer),
		Env:                env(t),
		PodSecurityContext: optional(t, podSecurityContext),
		PriorityClassName:  pick(t, "", "system-cluster-critical"),
		ServiceAccountName: pick(t, "", "default"),
		HostPort:           pick[int32](t, 0, 16379),
	}
}

func kubernetesConfig(t *rapid.T) v1beta2.KubernetesConfig {
	return v1beta2.KubernetesConfig{
		Image:            pick(t, "redis:7", "quay.io/opstree/redis:latest", "valkey/valkey:9"),
		ImagePullPolicy:  pullPolicy(t),
		ImagePullSecrets: list(t, corev1.LocalObjectReference{Name: "registry"}),
		Resources:        optional(t, resources),
		RedisSecret: optional(t, func(t *rapid.T) v1beta2.SecretKey {
			secret := v1beta2.SecretKey{
				Name: pick(t, "redis-secret", ""), Key: pick(t, "", "password", "other.key"),
				RotationOverlap: maybe(t, metav1.Duration{Duration: pick(t, 0, 500*time.Millisecond, 90*time.Minute)}),
			}
			secret.Generate = secret.Name == "" || flip(t)
			return secret
		}),
		UpdateStrategy: appsv1.StatefulSetUpdateStrategy{
			Type: pick(t, "", appsv1.RollingUpdateStatefulSetStrategyType, appsv1.OnDeleteStatefulSetStrategyType),
			RollingUpdate: optional(t, func(t *rapid.T) appsv1.RollingUpdateStatefulSetStrategy {
				return appsv1.RollingUpdateStatefulSetStrategy{Partition: maybe(t, number(t, 0, 5)), MaxUnavailable: maybe(t, intstr.FromString("50%"))}
			}),
		},
		PersistentVolumeClaimRetentionPolicy: optional(t, func(t *rapid.T) appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy {
			choices := []appsv1.PersistentVolumeClaimRetentionPolicyType{"", "Retain", "Delete"}
			return appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy{WhenDeleted: pick(t, choices...), WhenScaled: pick(t, choices...)}
		}),
		MinReadySeconds:   pick[int32](t, 0, 5),
		IgnoreAnnotations: list(t, "example.com/ignored"),
		Service:           optional(t, service),
	}
}

func service(t *rapid.T) v1beta2.ServiceConfig {
	options := func(t *rapid.T) v1beta2.ServiceOptions {
		return v1beta2.ServiceOptions{Type: serviceType(t), Enabled: maybe(t, flip(t)), AdditionalAnnotations: stringMap(t), IncludeBusPort: flip(t)}
	}
	return v1beta2.ServiceConfig{
		ServiceType:    serviceType(t),
		Annotations:    stringMap(t),
		IncludeBusPort: flip(t),
		Headless:       optional(t, options),
		Additional:     optional(t, options),
	}
}

func serviceType(t *rapid.T) corev1.ServiceType {
	return pick(t, "", corev1.ServiceTypeClusterIP, corev1.ServiceTypeNodePort, corev1.ServiceTypeLoadBalancer)
}

func exporter(t *rapid.T) v1beta2.RedisExporter {
	return v1beta2.RedisExporter{
		Enabled:         flip(t),
		Image:           "oliver006/redis_exporter",
		Port:            pick[int32](t, 0, 9121, 9500),
		ImagePullPolicy: pullPolicy(t),
		Resources:       optional(t, resources),
		Env:             env(t),
		SecurityContext: optional(t, securityContext),
		PodMonitor: optional(t, func(t *rapid.T) v1beta2.PodMonitor {
			return v1beta2.PodMonitor{Enabled: flip(t), Interval: pick(t, "", "30s", "1m30s"), Labels: stringMap(t)}
		}),
	}
}

func tls(t *rapid.T) v1beta2.TLSConfig {
	return v1beta2.TLSConfig{
		Secret: corev1.SecretVolumeSource{SecretName: "redis-tls", DefaultMode: maybe[int32](t, 0o440)},
		Cert:   pick(t, "", "server.crt"),
		Key:    pick(t, "", "server.key"),
		CA:     pick(t, "", "ca.crt"),
	}
}

func sidecar(t *rapid.T) v1beta2.Sidecar {
	return v1beta2.Sidecar{
		Name:            "sidecar",
		Image:           "busybox",
		ImagePullPolicy: pullPolicy(t),
		Resources:       optional(t, resources),
		Env:             env(t),
		Command:         list(t, "sleep", "infinity"),
		Mounts:          list(t, corev1.VolumeMount{Name: v1beta2.VolumeConfig, MountPath: "/config"}),
		Ports:           list(t, corev1.ContainerPort{Name: pick(t, "", "http"), ContainerPort: 8080}),
		SecurityContext: optional(t, securityContext),
	}
}

func initContainer(t *rapid.T) v1beta2.InitContainer {
	return v1beta2.InitContainer{
		Enabled:         flip(t),
		Image:           "busybox",
		ImagePullPolicy: pullPolicy(t),
		Resources:       optional(t, resources),
		Env:             env(t),
		Command:         list(t, "sh", "-c"),
		Args:            list(t, "true"),
		SecurityContext: optional(t, securityContext),
	}
}

func budget(t *rapid.T) v1beta2.PodDisruptionBudget {
	return v1beta2.PodDisruptionBudget{Enabled: flip(t), MaxUnavailable: maybe(t, number(t, 0, 3)), MinAvailable: maybe(t, number(t, 0, 3))}
}

func dataSpec(t *rapid.T) v1beta2.DataSpec {
	return v1beta2.DataSpec{
		RedisConfig: optional(t, redisConfig),
		RestoreFrom: maybe(t, restoreSource(t)),
		ACL: optional(t, func(t *rapid.T) v1beta2.ACLConfig {
			return pick(t,
				v1beta2.ACLConfig{Secret: &corev1.SecretVolumeSource{SecretName: "redis-acl"}},
				v1beta2.ACLConfig{PersistentVolumeClaim: "redis-acl"},
				v1beta2.ACLConfig{},
			)
		}),
	}
}

func restoreSource(t *rapid.T) v1beta2.RestoreSource {
	if flip(t) {
		return v1beta2.RestoreSource{BackupName: "nightly"}
	}
	return v1beta2.RestoreSource{S3: &v1beta2.S3Location{
		Endpoint: pick(t, "", "http://store:8333"), Bucket: "backups", Prefix: pick(t, "", "shop/cache"),
		Region: pick(t, "", "eu-west-1"), CredentialsSecret: pick(t, "", "s3"),
	}}
}

func replicaOf(t *rapid.T) v1beta2.ReplicaOf {
	return v1beta2.ReplicaOf{
		Host:     pick(t, "old.example.com", "192.0.2.1"),
		Port:     pick[int32](t, 0, 6380),
		Username: pick(t, "", "importer"),
		PasswordSecret: optional(t, func(t *rapid.T) v1beta2.SecretKey {
			return v1beta2.SecretKey{Name: "old", Key: pick(t, "", "other.key")}
		}),
		TLS: optional(t, func(t *rapid.T) v1beta2.ReplicaOfTLS {
			return v1beta2.ReplicaOfTLS{SecretName: pick(t, "", "old-tls"), ServerName: pick(t, "", "redis.example.com")}
		}),
	}
}

func redisConfig(t *rapid.T) v1beta2.RedisConfig {
	return v1beta2.RedisConfig{
		AdditionalRedisConfig:   pick(t, "", "redis-config"),
		DynamicConfig:           list(t, "maxmemory-policy allkeys-lru", pick(t, "save 900 1 300 10", "save ")),
		MaxMemoryPercentOfLimit: maybe(t, number(t, 1, 100)),
	}
}

func storage(t *rapid.T) v1beta2.Storage {
	s := v1beta2.Storage{VolumeClaimTemplate: claim(t), KeepAfterDelete: maybe(t, flip(t)), VolumeMount: extraVolumes(t)}
	if !s.Persistent() {
		s.VolumeClaimTemplate = corev1.PersistentVolumeClaim{}
	}
	if !s.Persistent() && flip(t) {
		name := pick(t, "own-data", v1beta2.VolumeData)
		s.VolumeMount.Volumes = append(s.VolumeMount.Volumes, corev1.Volume{Name: name, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
		s.VolumeMount.Mounts = append(s.VolumeMount.Mounts, corev1.VolumeMount{Name: name, MountPath: v1beta2.MountData})
	}
	return s
}

func clusterStorage(t *rapid.T) v1beta2.ClusterStorage {
	s := v1beta2.ClusterStorage{Storage: storage(t), NodeConfVolume: flip(t)}
	if s.NodeConfVolume {
		s.NodeConfVolumeClaimTemplate = claim(t)
	}
	return s
}

func extraVolumes(t *rapid.T) v1beta2.ExtraVolumes {
	extra := v1beta2.ExtraVolumes{Volumes: list(t, corev1.Volume{Name: "extra", VolumeSource: pick(t,
		corev1.VolumeSource{},
		corev1.VolumeSource{ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: "extra"}}},
	)})}
	if len(extra.Volumes) > 0 {
		extra.Mounts = list(t, corev1.VolumeMount{Name: "extra", MountPath: "/extra"})
	}
	return extra
}

func sentinelConfig(t *rapid.T) v1beta2.SentinelConfig {
	return v1beta2.SentinelConfig{
		Quorum:                   pick(t, "", "1", "2", "9"),
		ParallelSyncs:            pick(t, "", "2"),
		FailoverTimeout:          pick(t, "", "180000"),
		DownAfterMilliseconds:    pick(t, "", "30000"),
		ResolveHostnames:         pick(t, "", "yes", "No", "YES"),
		AnnounceHostnames:        pick(t, "", "yes", "no", "true"),
		AdditionalSentinelConfig: pick(t, "", "sentinel-config"),
	}
}

func embeddedSentinel(t *rapid.T) v1beta2.EmbeddedSentinel {
	return v1beta2.EmbeddedSentinel{
		Size:               number(t, 0, v1beta2.MaxSentinels),
		KubernetesConfig:   kubernetesConfig(t),
		SentinelConfig:     sentinelConfig(t),
		Placement:          placement(t),
		PodSecurityContext: optional(t, podSecurityContext),
		PriorityClassName:  pick(t, "", "system-cluster-critical"),
		ServiceAccountName: pick(t, "", "default"),
	}
}

func monitoredGroup(t *rapid.T) v1beta2.RedisSentinelConfig {
	return v1beta2.RedisSentinelConfig{
		RedisReplicationName:     "redis-replication",
		MasterGroupName:          pick(t, "", "mymaster", "shop.cache_1"),
		RedisPort:                pick(t, "", "6379", "6380"),
		RedisReplicationPassword: optional(t, func(*rapid.T) corev1.EnvVarSource { return secretSource() }),
		SentinelConfig:           sentinelConfig(t),
	}
}
