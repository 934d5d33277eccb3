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

// ServiceConfig shapes the Services of a StatefulSet.
type ServiceConfig struct {
	// Type of the "-additional" Service. On a RedisCluster, NodePort also gives each
	// pod a Service of its own. With no password, NodePort and LoadBalancer also need
	// the annotation redis.opstreelabs.in/allow-unauthenticated-access: "true".
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	// +optional
	ServiceType corev1.ServiceType `json:"serviceType,omitempty"`

	// Annotations of the "-additional" Service.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// RedisCluster only: adds the bus port to the "-leader" and "-follower" Services.
	// +optional
	IncludeBusPort bool `json:"includeBusPort,omitempty"`

	// The headless Service, which gives the pods their DNS names. It always
	// exists, whatever its type and enabled say.
	// +optional
	Headless *ServiceOptions `json:"headless,omitempty"`

	// The "-additional" Service, the one that can be reached from outside the cluster.
	// +optional
	Additional *ServiceOptions `json:"additional,omitempty"`
}

// ServiceOptions shapes one Service.
type ServiceOptions struct {
	// Type of the "-additional" Service when serviceType is not set.
	// +kubebuilder:validation:Enum=ClusterIP;NodePort;LoadBalancer
	// +kubebuilder:default=ClusterIP
	// +optional
	Type corev1.ServiceType `json:"type,omitempty"`

	// Whether the "-additional" Service exists.
	// +kubebuilder:default=true
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// Annotations of this Service.
	// +optional
	AdditionalAnnotations map[string]string `json:"additionalAnnotations,omitempty"`

	// RedisCluster only: adds the bus port to this Service.
	// +optional
	IncludeBusPort bool `json:"includeBusPort,omitempty"`
}

// RedisExporter describes the metrics exporter.
type RedisExporter struct {
	// Adds the container "redis-exporter" and the "-metrics" Service.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Image of the exporter.
	// +required
	Image string `json:"image"`

	// Port that the exporter listens on.
	// +kubebuilder:default=9121
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=65535
	// +optional
	Port int32 `json:"port,omitempty"`

	// Pull policy of the image: Always, IfNotPresent or Never.
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Resources of the exporter.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// Extra environment variables. They win over the generated ones, but REDIS_PASSWORD
	// does so only together with REDIS_USER.
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Security context of the exporter.
	// +optional
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`

	// A PodMonitor, for the Prometheus operator to scrape the exporters by.
	// +optional
	PodMonitor *PodMonitor `json:"podMonitor,omitempty"`
}

// PodMonitor describes the PodMonitor of an instance.
type PodMonitor struct {
	// Creates it, as soon as the cluster has that kind. Later edits to it are kept
	// until this block changes.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Time between scrapes, such as "30s". Defaults to that of Prometheus.
	// +kubebuilder:validation:Pattern=`^([0-9]+h)?([0-9]+m)?([0-9]+s)?$`
	// +optional
	Interval string `json:"interval,omitempty"`

	// Further labels, by which a Prometheus selects it.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`
}

// Sidecar is an extra container.
type Sidecar struct {
	// Name of the container. It must differ from those that the operator generates.
	// +required
	Name string `json:"name"`

	// Image of the container.
	// +required
	Image string `json:"image"`

	// Pull policy of the image: Always, IfNotPresent or Never.
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Resources of the container.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// Environment variables of the container. It gets none of the server's.
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Replaces the entrypoint of the image.
	// +optional
	Command []string `json:"command,omitempty"`

	// Mounts of the container. They may name extra volumes and generated ones.
	// +optional
	Mounts []corev1.VolumeMount `json:"mountPath,omitempty"`

	// Ports of the container.
	// +optional
	Ports []corev1.ContainerPort `json:"ports,omitempty"`

	// Security context of the container.
	// +optional
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`
}

// InitContainer is a container that runs before the server.
type InitContainer struct {
	// Adds the container.
	// +optional
	Enabled bool `json:"enabled,omitempty"`

	// Image of the container.
	// +required
	Image string `json:"image"`

	// Pull policy of the image: Always, IfNotPresent or Never.
	// +optional
	ImagePullPolicy corev1.PullPolicy `json:"imagePullPolicy,omitempty"`

	// Resources of the container.
	// +optional
	Resources *corev1.ResourceRequirements `json:"resources,omitempty"`

	// Environment variables of the container. It gets none of the server's.
	// +optional
	Env []corev1.EnvVar `json:"env,omitempty"`

	// Replaces the entrypoint of the image.
	// +optional
	Command []string `json:"command,omitempty"`

	// Arguments of the command.
	// +optional
	Args []string `json:"args,omitempty"`

	// Security context of the container.
	// +optional
	SecurityContext *corev1.SecurityContext `json:"securityContext,omitempty"`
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

// CommonStatus is the part of the status that every kind has.
type CommonStatus struct {
	// The generation of the spec that this status describes; -1 until the
	// operator has seen the resource.
	// +kubebuilder:default=-1
	// +optional
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// Ready: the instance matches its spec and serves clients. Reconciling: the
	// operator is working on it. Stalled: it needs a person, and the message says why.
	// +listType=map
	// +listMapKey=type
	// +optional
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// Identity of the data that the instance serves. It stays through failovers and
	// restarts, and changes when the instance comes up without its data.
	// +optional
	Dataset string `json:"dataset,omitempty"`

	// The latest force-primary request.
	// +optional
	ForcePrimary *ForcePrimaryStatus `json:"forcePrimary,omitempty"`

	// Fingerprint of the PodMonitor that was last written; empty if there is none.
	// +optional
	PodMonitor string `json:"podMonitor,omitempty"`

	// Present if the instance was taken over from the Opstree operator.
	// +optional
	Adoption *AdoptionStatus `json:"adoption,omitempty"`

	// Progress of spec.restoreFrom.
	// +optional
	Restore *RestoreStatus `json:"restore,omitempty"`

	// The latest RedisRestore that has stopped the servers.
	// +optional
	InPlaceRestore *InPlaceRestoreStatus `json:"inPlaceRestore,omitempty"`

	// The Secret with all that a client needs in order to connect.
	// +optional
	Binding *Binding `json:"binding,omitempty"`

	// Present while a replaced password still works.
	// +optional
	Rotation *RotationStatus `json:"rotation,omitempty"`

	// How far the instance is between no TLS and only TLS.
	// +optional
	TLS *TLSStatus `json:"TLS,omitempty"`

	// Where clients outside Kubernetes reach each pod, as host:port by the pod's name.
	// +optional
	ExternalAddresses map[string]string `json:"externalAddresses,omitempty"`

	// Present from when the instance is told to hibernate until its pods are back.
	// +optional
	Hibernation *HibernationStatus `json:"hibernation,omitempty"`
}

// HibernationStatus remembers which volumes hold the data of an instance that has no pods.
type HibernationStatus struct {
	// The number of pods that each StatefulSet had. All of them start again,
	// and only then is the instance scaled in to a smaller clusterSize.
	// +optional
	Sizes map[string]int32 `json:"sizes,omitempty"`
}

// ForcePrimaryStatus records a force-primary request, so that it takes effect at most once.
type ForcePrimaryStatus struct {
	// The pod that the request named.
	Pod string `json:"pod"`

	// True while the request is being carried out.
	// +optional
	InProgress bool `json:"inProgress,omitempty"`
}

// ScaleStatus backs the scale subresource.
type ScaleStatus struct {
	// How many of the pods that clusterSize counts exist; on a RedisCluster, the leader pods.
	// +kubebuilder:default=0
	// +optional
	Replicas int32 `json:"replicas,omitempty"`

	// How many of those pods are ready.
	// +kubebuilder:default=0
	// +optional
	ReadyReplicas int32 `json:"readyReplicas,omitempty"`

	// Label selector of those pods.
	// +optional
	Selector string `json:"selector,omitempty"`
}
