package v1beta2

import corev1 "k8s.io/api/core/v1"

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
