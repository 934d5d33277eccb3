package v1beta2

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// CommonSpec holds the options that all four kinds have at the top of their spec.
type CommonSpec struct {
	// The image, resources, password, Services and rollout of the pods.
	// +required
	KubernetesConfig KubernetesConfig `json:"kubernetesConfig"`

	// A Prometheus exporter beside each server.
	// +optional
	RedisExporter *RedisExporter `json:"redisExporter,omitempty"`

	// Makes the server port TLS-only, under the same number. It can be added and
	// removed while the instance runs.
	// +optional
	TLS *TLSConfig `json:"TLS,omitempty"`

	// Extra containers in each pod.
	// +optional
	Sidecars []Sidecar `json:"sidecars,omitempty"`

	// A container that runs before the server. It is named "init" plus the
	// name of the StatefulSet, and gets the data volume and the extra mounts.
	// +optional
	InitContainer *InitContainer `json:"initContainer,omitempty"`

	// Extra environment variables of the server container.
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Security context of the pods. If absent, new pods meet the restricted Pod
	// Security profile and run as UID 1000, or as the platform assigns.
	// +optional
	PodSecurityContext *corev1.PodSecurityContext `json:"podSecurityContext,omitempty"`

	// Priority class of the pods.
	// +optional
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// An existing service account for the pods. They need no rights in the Kubernetes API.
	// +optional
	ServiceAccountName string `json:"serviceAccountName,omitempty"`

	// A port of the node that leads to the server port; 0 means none. With no password it
	// also needs the annotation redis.opstreelabs.in/allow-unauthenticated-access: "true".
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=65535
	// +optional
	HostPort int32 `json:"hostPort,omitempty"`

	// A NetworkPolicy that keeps other pods off the instance's internal ports.
	// +optional
	NetworkPolicy *NetworkPolicy `json:"networkPolicy,omitempty"`

	// Stops all pods and keeps the volumes, as does a clusterSize of 0. Servers
	// with no data volume are refused.
	// +optional
	Hibernate bool `json:"hibernate,omitempty"`
}

// Placement says where a set of pods runs and under what constraints.
type Placement struct {
	// Labels that a node must have to run the pods.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitempty"`

	// Affinity of the pods. If absent, they prefer different nodes and zones.
	// +optional
	Affinity *corev1.Affinity `json:"affinity,omitempty"`

	// Taints that the pods tolerate.
	// +optional
	Tolerations []corev1.Toleration `json:"tolerations,omitempty"`

	// How the pods spread over nodes, zones or other domains.
	// +optional
	TopologySpreadConstraints []corev1.TopologySpreadConstraint `json:"topologySpreadConstraints,omitempty"`

	// Security context of the server container. If absent, new pods meet the
	// restricted Pod Security profile.
	// +optional
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`

	// Seconds that a pod gets to stop. A primary spends up to half of them
	// handing its role to a replica.
	// +kubebuilder:validation:Minimum=0
	// +optional
	TerminationGracePeriodSeconds *int64 `json:"terminationGracePeriodSeconds,omitempty"`
}

// Probes overrides the health checks of the server container.
type Probes struct {
	// Readiness probe of the server. With no handler it keeps its timings and uses
	// the built-in check: the server has a role and, as a replica, a finished sync.
	// +optional
	ReadinessProbe *corev1.Probe `json:"readinessProbe,omitempty"`

	// Liveness probe of the server. With no handler it keeps its timings and uses
	// the built-in check, for which a server that is loading data is alive.
	// +optional
	LivenessProbe *corev1.Probe `json:"livenessProbe,omitempty"`
}

// KubernetesConfig describes the server container and the objects around it.
type KubernetesConfig struct {
	// Image of the server. Any image works that holds redis-server or
	// valkey-server, or for Sentinels only redis-sentinel. It needs no shell.
	// +required
	Image string `json:"image"`

	// Pull policy of the image: Always, IfNotPresent or Never.
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Secrets for pulling the images of the pods.
	// +optional
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitempty"`

	// Resources of the server container. With a memory limit and no maxmemory, a
	// new instance gets a maxmemory that leaves room for forks and buffers.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// The password that clients must give; for Sentinels, that of the Sentinels
	// themselves. Absent or empty means no password.
	// +optional
	RedisSecret *SecretKey `json:"redisSecret,omitempty"`

	// The operator restarts pods itself, replicas first. Type OnDelete, or a
	// rollingUpdate.partition, holds that rollout back as it would a StatefulSet's.
	// +optional
	UpdateStrategy appsv1.StatefulSetUpdateStrategy `json:"updateStrategy,omitzero"`

	// Whether Kubernetes deletes volume claims on scale-in or deletion.
	// storage.keepAfterDelete: true wins over whenDeleted: Delete.
	// +optional
	PersistentVolumeClaimRetentionPolicy *appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy `json:"persistentVolumeClaimRetentionPolicy,omitempty"`

	// Seconds that a pod must have been ready before a rollout goes on to the next.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinReadySeconds int32 `json:"minReadySeconds,omitempty"`

	// Keys of this resource's annotations that are not copied to StatefulSets,
	// pods, volume claims and budgets.
	// +optional
	IgnoreAnnotations []string `json:"ignoreAnnotations,omitempty"`

	// Type and annotations of the Services.
	// +optional
	Service *ServiceConfig `json:"service,omitempty"`
}

// SecretKey names one key of a Secret in the resource's namespace.
// +kubebuilder:validation:XValidation:rule="!has(self.key) || size(self.key) == 0 || (has(self.name) && size(self.name) > 0) || (has(self.generate) && self.generate)",message="a key needs the name of its Secret; leave both out for no password",fieldPath=".name",reason=FieldValueRequired
type SecretKey struct {
	// Name of the Secret.
	// +optional
	Name string `json:"name,omitempty"`

	// Key in the Secret. Defaults to "password".
	// +optional
	Key string `json:"key,omitempty"`

	// Creates the Secret with a random password if it does not exist. Its name defaults
	// to the resource's plus "-password". It outlives the resource, as volumes do.
	// +optional
	Generate bool `json:"generate,omitempty"`

	// How long the old password stays valid after the Secret changes. Defaults to "5m".
	// +kubebuilder:validation:Pattern=`^([0-9]{1,5}(ms|s|m|h)){1,4}$`
	// +kubebuilder:validation:Type=string
	// +optional
	RotationOverlap *metav1.Duration `json:"rotationOverlap,omitempty"`
}

// PodDisruptionBudget limits how many pods a drain may evict at once.
type PodDisruptionBudget struct {
	// Creates a budget with the limits given here.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Pods that may be away at once. It wins over minAvailable.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MaxUnavailable *int32 `json:"maxUnavailable,omitempty"`

	// Pods that must stay. With neither limit set, a majority must.
	// +kubebuilder:validation:Minimum=0
	// +optional
	MinAvailable *int32 `json:"minAvailable,omitempty"`
}
