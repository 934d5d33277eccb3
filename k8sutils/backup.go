package k8sutils

import (
	"cmp"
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
	// SetupTypeBackup is the redis_setup_type label of backup Jobs and their pods, which no Service or PodDisruptionBudget selects.
	SetupTypeBackup = "backup"
	// ContainerBackup is their only container.
	ContainerBackup = "backup"

	jobRetries = 3
	// jobDeadline keeps a pod that never starts from holding up a schedule for good.
	jobDeadline = 12 * time.Hour
	// deleteRetry is how long a failed delete Job stays. Once it is gone, the operator creates another.
	deleteRetry = time.Hour
	// findRetry is the same for a failed find Job.
	findRetry = 5 * time.Minute
)

// JobName returns the name of the Job that runs a command for a backup. It is also the app label of its pods.
func JobName(backup *v1beta2.RedisBackup, command string) string {
	return nameWithSuffix(backup.Name, "-"+command+"-"+backup.ShortUID())
}

// nameWithSuffix returns a name that is valid as a label value too. It shortens base, and never the suffix.
func nameWithSuffix(base, suffix string) string {
	name := strings.ReplaceAll(base, ".", "-")
	return name[:min(len(name), validation.DNS1123LabelMaxLength-len(suffix))] + suffix
}

// SaveJob returns the Job that takes a backup of the source's sets.
func SaveJob(backup *v1beta2.RedisBackup, source []PodSet) *batchv1.Job {
	dataset := source[0].Owner.Common().Dataset
	job := readerJob(backup, source, backupapi.Save, dataset)
	job.Annotations = map[string]string{AnnotationDataset: dataset}
	return job
}

// readerJob returns a Job whose command reads from the source's servers.
func readerJob(backup *v1beta2.RedisBackup, source []PodSet, command, dataset string) *batchv1.Job {
	first := source[0]
	request := backupapi.Request{Source: backupapi.Source{Port: int(first.Port), Cluster: first.IsCluster(), Dataset: dataset}}
	request.Source.Instance = backup.Spec.Source.Kind + "/" + backup.Spec.Source.Name
	if first.TLSStage.PeersUseTLS() {
		request.Source.TLS = agentPod(first).TLS
	}
	for _, set := range source {
		if !set.IsSentinel() && set.Replicas > 0 {
			request.Source.Services = append(request.Source.Services, set.ServiceHost(set.HeadlessService)+".")
		}
	}
	job := backupJob(first, backup, command, request)
	mountLogins(&job.Spec.Template.Spec, first)
	return job
}

// mountLogins gives a Job's pod what it needs to call the set's servers and agents, and to report its progress.
func mountLogins(pod *corev1.PodSpec, s PodSet) {
	pod.Containers[0].Ports = []corev1.ContainerPort{{Name: "progress", ContainerPort: backupapi.ProgressPort}}
	for _, volume := range generatedVolumes(s) {
		if name := volume.mount.Name; name == v1beta2.VolumeAgentSettings || name == v1beta2.VolumeTLS {
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: name, VolumeSource: volume.source})
			pod.Containers[0].VolumeMounts = append(pod.Containers[0].VolumeMounts, volume.mount)
		}
	}
}

// DeleteJob returns the Job that removes a backup from S3. source is empty if the instance is gone.
func DeleteJob(backup *v1beta2.RedisBackup, source []PodSet, platform Platform) *batchv1.Job {
	return s3Job(backup, backupapi.Delete, source, platform, deleteRetry)
}

// FindJob returns the Job that reads the manifest of a stored backup. source is empty if the instance is gone.
func FindJob(backup *v1beta2.RedisBackup, source []PodSet, platform Platform) *batchv1.Job {
	return s3Job(backup, backupapi.Find, source, platform, findRetry)
}

// s3Job returns a Job that needs only S3, and none of the servers. Kubernetes removes it ttl after it has ended.
func s3Job(backup *v1beta2.RedisBackup, command string, source []PodSet, platform Platform, ttl time.Duration) *batchv1.Job {
	like := PodSet{Platform: platform}
	if len(source) > 0 {
		like = source[0]
	}
	job := backupJob(like, backup, command, backupapi.Request{})
	job.Spec.TTLSecondsAfterFinished = ptr.To(int32(ttl.Seconds()))
	return job
}

// backupJob returns a Job of the backup program. Its pod runs on the same nodes and as the same user as the set's pods.
func backupJob(s PodSet, backup *v1beta2.RedisBackup, command string, request backupapi.Request) *batchv1.Job {
	return jobAt(s, backup, backup.Location(), command, request)
}

// jobAt is backupJob for any folder.
func jobAt(s PodSet, backup *v1beta2.RedisBackup, location v1beta2.S3Location, command string, request backupapi.Request) *batchv1.Job {
	annotations := backupPodAnnotations(s, backup)
	// With an owner that is not adopted, the security contexts below get the restricted profile.
	s.Owner = &v1beta2.Redis{}
	container := backupContainer(s, command, request, location)
	container.Name = ContainerBackup
	container.SecurityContext = containerSecurityContext(s, &corev1.SecurityContext{ReadOnlyRootFilesystem: ptr.To(true)})
	own := ptr.Deref(backup.Spec.Job.DeepCopy(), v1beta2.BackupJob{})
	container.Resources = ptr.Deref(own.Resources, corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m"), corev1.ResourceMemory: resource.MustParse("64Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("256Mi")},
	})
	name := JobName(backup, command)
	labels := merge(own.Labels, map[string]string{v1beta2.LabelApp: name, v1beta2.LabelSetupType: SetupTypeBackup})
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
					Operator: batchv1.PodFailurePolicyOnExitCodesOpIn, Values: []int32{backupapi.ExitPermanent},
				},
			}}},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels, Annotations: annotations},
				Spec: corev1.PodSpec{
					Containers:         []corev1.Container{container},
					RestartPolicy:      corev1.RestartPolicyNever,
					SecurityContext:    podSecurityContext(s),
					ServiceAccountName: cmp.Or(own.ServiceAccountName, s.ServiceAccountName),
					ImagePullSecrets:   s.KubernetesConfig.ImagePullSecrets,
					NodeSelector:       s.NodeSelector,
					Tolerations:        s.Tolerations,
					EnableServiceLinks: ptr.To(false),
				},
			},
		},
	}
}

func backupContainer(s PodSet, command string, request backupapi.Request, location v1beta2.S3Location) corev1.Container {
	request.Store = backupapi.Store{
		Endpoint: location.Endpoint, Region: location.Region, Bucket: location.Bucket, Folder: location.Prefix, Secret: location.CredentialsSecret,
		UsePodIdentity: location.UsePodIdentity, AddressingStyle: string(location.AddressingStyle), Proxy: location.Proxy,
		Encryption: string(location.ServerSideEncryption), KMSKeyID: location.KMSKeyID,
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
			fromSecret(backupapi.EnvSessionToken, backupapi.EnvSessionToken), fromSecret(backupapi.EnvCA, "ca.crt"))
	}
	return corev1.Container{
		Image: s.AgentImage, ImagePullPolicy: corev1.PullIfNotPresent, Command: []string{"/backup", command}, Env: env,
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
}
