package k8sutils

import (
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const (
	// SetupTypeImageCheck is the redis_setup_type label of the Jobs that check an image, and of their pods. No Service
	// or PodDisruptionBudget selects it.
	SetupTypeImageCheck = "image-check"
	// ContainerImageCheck runs in the image, and leaves an agentapi.ImageReport as its termination message.
	ContainerImageCheck = "check"
)

// ImageCheckJob returns a Job that finds out which server the set's image holds. Its pod mounts no data and no Secret.
// Its name changes with anything that could change the result.
func (s PodSet) ImageCheckJob() *batchv1.Job {
	pod := imageCheckPod(s)
	suffix := "-image-" + agentapi.Hash(append(mustJSON(pod), s.Name+string(s.Owner.GetUID())...))[:8]
	name := nameWithSuffix(s.Name, suffix)
	labels := map[string]string{v1beta2.LabelApp: name, v1beta2.LabelSetupType: SetupTypeImageCheck}
	// The pod needs no network, and a mesh's proxy would keep it from completing.
	annotations := merge(ownerAnnotations(s), map[string]string{"sidecar.istio.io/inject": "false", "linkerd.io/inject": "disabled"})

	job := &batchv1.Job{
		ObjectMeta: objectMeta(s, name),
		Spec: batchv1.JobSpec{
			BackoffLimit: ptr.To[int32](jobRetries),
			Template:     corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations}, Spec: pod},
		},
	}
	job.Labels = labels
	return job
}

// imageCheckPod pulls its image as the set's pods do, and on the same kind of node.
func imageCheckPod(s PodSet) corev1.PodSpec {
	size := corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")}
	common := corev1.Container{
		Resources:    corev1.ResourceRequirements{Requests: size, Limits: size},
		VolumeMounts: []corev1.VolumeMount{{Name: v1beta2.VolumeAgent, MountPath: v1beta2.MountAgent}},
		SecurityContext: &corev1.SecurityContext{
			AllowPrivilegeEscalation: ptr.To(false),
			ReadOnlyRootFilesystem:   ptr.To(true),
			Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
		},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}

	install := common
	install.Name = v1beta2.ContainerAgentInit
	install.Command = []string{"/agent", "install", agentPath}
	install.Image = s.AgentImage
	install.ImagePullPolicy = corev1.PullIfNotPresent

	check := common
	check.Name = ContainerImageCheck
	check.Command = []string{agentPath, agentapi.CommandCheckImage, corev1.TerminationMessagePathDefault}
	check.Image = s.KubernetesConfig.Image
	check.ImagePullPolicy = s.KubernetesConfig.ImagePullPolicy
	check.Env = onlyEnv(withEnv(nil, s.Env), "PATH")

	return corev1.PodSpec{
		InitContainers:               []corev1.Container{install},
		Containers:                   []corev1.Container{check},
		Volumes:                      []corev1.Volume{{Name: v1beta2.VolumeAgent, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}},
		RestartPolicy:                corev1.RestartPolicyNever,
		SecurityContext:              restrictedPodContext(s),
		ServiceAccountName:           s.ServiceAccountName,
		AutomountServiceAccountToken: ptr.To(false),
		ImagePullSecrets:             s.KubernetesConfig.ImagePullSecrets,
		NodeSelector:                 s.NodeSelector,
		Affinity:                     nodeAffinityOnly(s),
		Tolerations:                  s.Tolerations,
		EnableServiceLinks:           ptr.To(false),
	}
}
