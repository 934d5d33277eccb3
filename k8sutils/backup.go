package k8sutils

import (
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const (
	// SetupTypeBackup is the redis_setup_type label of backup Jobs and their pods, which no Service or budget selects.
	SetupTypeBackup = "backup"
	// ContainerBackup is their only container.
	ContainerBackup = "backup"

	jobRetries = 3
	// jobDeadline keeps a pod that never starts from holding up a schedule for good.
	jobDeadline = 12 * time.Hour
	// deleteRetry is how long a failed deletion stays, after which it is made again.
	deleteRetry = time.Hour
)

// JobName returns the name of the Job that runs a command for a backup. It is also the app label of its pods.
func JobName(backup *v1beta2.RedisBackup, command string) string {
	suffix := "-" + command + "-" + backup.ShortUID()
	name := strings.ReplaceAll(backup.Name, ".", "-")
	return name[:min(len(name), validation.DNS1123LabelMaxLength-len(suffix))] + suffix
}

// SaveJob returns the Job that takes a backup of the source's sets.
func SaveJob(backup *v1beta2.RedisBackup, source []PodSet) *batchv1.Job {
	first := source[0]
	request := backupapi.Request{Source: backupapi.Source{Port: int(first.Port), Cluster: first.IsCluster(), TLS: first.agentPod().TLS}}
	for _, set := range source {
		if !set.IsSentinel() && set.Replicas > 0 {
			request.Source.Services = append(request.Source.Services, set.ServiceHost(set.Headless)+".")
		}
	}
	job := first.job(backup, backupapi.Save, request)
	pod := &job.Spec.Template.Spec
	pod.Containers[0].Ports = []corev1.ContainerPort{{Name: "progress", ContainerPort: backupapi.ProgressPort}}
	for _, volume := range first.generatedVolumes() {
		if name := volume.mount.Name; name == v1beta2.VolumeAgentSettings || name == v1beta2.VolumeTLS {
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: volume.source})
			pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, volume.mount)
		}
	}
	return job
}

// DeleteJob returns the Job that removes a backup from its store. source is empty if the instance is gone.
func DeleteJob(backup *v1beta2.RedisBackup, source []PodSet, platform Platform) *batchv1.Job {
	like := PodSet{Platform: platform}
	if len(source) > 0 {
		like = source[0]
	}
	job := like.job(backup, backupapi.Delete, backupapi.Request{})
	job.Spec.TTLSecondsAfterFinished = ptr.To(int32(deleteRetry.Seconds()))
	return job
}

// job returns one whose pod runs where, and as whom, the set's pods do.
func (s PodSet) job(backup *v1beta2.RedisBackup, command string, request backupapi.Request) *batchv1.Job {
	s.Owner = &v1beta2.Redis{} // The restricted profile applies, even beside an adopted instance.
	container := s.backupContainer(command, request, backup.Location())
	container.Name = ContainerBackup
	container.SecurityContext = s.containerSecurityContext(&corev1.SecurityContext{ReadOnlyRootFilesystem: ptr.To(true)})
	container.Resources = corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("256Mi")},
	}
	name := JobName(backup, command)
	labels := map[string]string{v1beta2.LabelApp: name, v1beta2.LabelSetupType: SetupTypeBackup}
	return &batchv1.Job{
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: backup.Namespace, Labels: labels,
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(backup, v1beta2.GroupVersion.WithKind(v1beta2.KindRedisBackup))},
		},
		Spec: batchv1.JobSpec{
			BackoffLimit:          ptr.To[int32](jobRetries),
			ActiveDeadlineSeconds: ptr.To(int64(jobDeadline.Seconds())),
			PodFailurePolicy: &batchv1.PodFailurePolicy{Rules: []batchv1.PodFailurePolicyRule{{
				Action: batchv1.PodFailurePolicyActionFailJob,
				OnExitCodes: &batchv1.PodFailurePolicyOnExitCodesRequirement{
					Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{backupapi.ExitHopeless},
				},
			}}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{
					Labels: labels, Annotations: merge(UserAnnotations(backup), map[string]string{AnnotationBackup: backup.Name}),
				},
				Spec: corev1.PodSpec{
					Containers:         []corev1.Container{container},
					RestartPolicy:      corev1.RestartPolicyNever,
					SecurityContext:    s.podSecurityContext(),
					ServiceAccountName: s.ServiceAccountName,
					ImagePullSecrets:   s.KubernetesConfig.ImagePullSecrets,
					NodeSelector:       s.NodeSelector,
					Tolerations:        s.Tolerations,
					EnableServiceLinks: ptr.To(false),
				},
			},
		},
	}
}

// AnnotationBackup holds the name of the RedisBackup that a pod works for.
const AnnotationBackup = "redis.opstreelabs.in/backup"

// UserAnnotations returns those of a resource's annotations that may be copied to what is made from it.
func UserAnnotations(resource metav1.Object) map[string]string {
	return copyable(resource.GetAnnotations(), nil)
}

func (s PodSet) backupContainer(command string, request backupapi.Request, location v1beta2.S3Location) corev1.Container {
	request.Store = backupapi.Store{
		Endpoint: location.Endpoint, Region: location.Region, Bucket: location.Bucket, Folder: location.Prefix, Secret: location.CredentialsSecret,
	}
	// The kubelet would replace a $(NAME) in the prefix with that variable.
	env := []corev1.EnvVar{{Name: backupapi.EnvRequest, Value: strings.ReplaceAll(string(mustJSON(request)), "$", "$$")}}
	if location.CredentialsSecret != "" {
		// Optional, so that the program can name what is missing, and a restored pod can restart without the Secret.
		fromSecret := func(name, key string) corev1.EnvVar {
			return corev1.EnvVar{Name: name, ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
				LocalObjectReference: corev1.LocalObjectReference{Name: location.CredentialsSecret}, Key: key, Optional: ptr.To(true),
			}}}
		}
		env = append(env, fromSecret(backupapi.EnvAccessKey, backupapi.EnvAccessKey), fromSecret(backupapi.EnvSecretKey, backupapi.EnvSecretKey),
			fromSecret(backupapi.EnvCA, "ca.crt"))
	}
	return corev1.Container{
		Image: s.AgentImage, ImagePullPolicy: corev1.PullIfNotPresent, Command: []string{"/backup", command}, Env: env,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}
