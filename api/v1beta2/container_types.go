package v1beta2

import corev1 "k8s.io/api/core/v1"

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
