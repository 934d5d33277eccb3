package k8sutils

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const (
	// AnnotationArchiver fingerprints all that an archiver's pod was made from.
	AnnotationArchiver = "redis.opstreelabs.in/archiver"
	// AnnotationHorizon is set on an archiver's running pod, which reads it as backupapi.HorizonFile.
	AnnotationHorizon = "redis.opstreelabs.in/horizon"

	// lostNodeSeconds replaces Kubernetes' five minutes, during which nothing would be archived.
	lostNodeSeconds = 10
)

// ArchiveLocation returns the folder of a schedule's continuous archive.
func ArchiveLocation(schedule *v1beta2.RedisBackupSchedule) v1beta2.S3Location {
	location := schedule.Spec.S3
	location.Prefix = backupapi.ArchiveFolder(location.Prefix, schedule.Namespace, schedule.Name)
	return location
}

// ArchiverName returns the name of a schedule's Deployment. It is also the app label of its pods.
func ArchiverName(schedule *v1beta2.RedisBackupSchedule) string {
	return JobName(standInBackup(schedule), backupapi.Archive)
}

// standInBackup returns a RedisBackup that stands for a schedule's archive, so that the builders of backup Jobs can build
// the archiver's pod.
func standInBackup(schedule *v1beta2.RedisBackupSchedule) *v1beta2.RedisBackup {
	return &v1beta2.RedisBackup{
		ObjectMeta: schedule.ObjectMeta,
		Spec:       schedule.Spec.RedisBackupSpec,
		Status:     v1beta2.RedisBackupStatus{Folder: ArchiveLocation(schedule).Prefix},
	}
}

// Archiver returns the Deployment that archives the source's sets. credentialsVersion is the resource version of the
// Secret with the S3 keys: the pod reads those only as it starts, so it is replaced when they change.
func Archiver(schedule *v1beta2.RedisBackupSchedule, source []PodSet, credentialsVersion string) *appsv1.Deployment {
	template := readerJob(standInBackup(schedule), source, backupapi.Archive, "").Spec.Template
	delete(template.Annotations, AnnotationBackup)
	template.Labels[v1beta2.LabelSchedule] = schedule.Name

	pod := &template.Spec
	pod.RestartPolicy = corev1.RestartPolicyAlways
	pod.Tolerations = leaveLostNodeSoon(pod.Tolerations)
	mountHorizon(pod)
	template.Annotations[AnnotationArchiver] = agentapi.Hash(append(mustJSON(template), credentialsVersion...))

	name := ArchiverName(schedule)
	owner := metav1.NewControllerRef(schedule, v1beta2.GroupVersion.WithKind(v1beta2.KindRedisBackupSchedule))
	return &appsv1.Deployment{
		TypeMeta: metav1.TypeMeta{APIVersion: appsv1.SchemeGroupVersion.String(), Kind: "Deployment"},
		ObjectMeta: metav1.ObjectMeta{
			Name: name, Namespace: schedule.Namespace, Labels: template.Labels, OwnerReferences: []metav1.OwnerReference{*owner},
		},
		Spec: appsv1.DeploymentSpec{
			Replicas: ptr.To[int32](1),
			Selector: &metav1.LabelSelector{MatchLabels: map[string]string{v1beta2.LabelApp: name}},
			// The next pod carries on from the last index that this one writes.
			Strategy:             appsv1.DeploymentStrategy{Type: appsv1.RecreateDeploymentStrategyType},
			RevisionHistoryLimit: ptr.To[int32](0),
			Template:             template,
		},
	}
}

// leaveLostNodeSoon makes a pod leave a failed node after lostNodeSeconds. It replaces the servers' tolerations for that,
// which are meant for pods with volumes.
func leaveLostNodeSoon(inherited []corev1.Toleration) []corev1.Toleration {
	failures := []string{corev1.TaintNodeNotReady, corev1.TaintNodeUnreachable}
	tolerations := slices.DeleteFunc(slices.Clone(inherited), func(t corev1.Toleration) bool { return slices.Contains(failures, t.Key) })
	for _, key := range failures {
		tolerations = append(tolerations, corev1.Toleration{
			Key: key, Operator: corev1.TolerationOpExists, Effect: corev1.TaintEffectNoExecute, TolerationSeconds: ptr.To[int64](lostNodeSeconds),
		})
	}
	return tolerations
}

func mountHorizon(pod *corev1.PodSpec) {
	const volume = "horizon"
	file := corev1.DownwardAPIVolumeFile{
		Path:     backupapi.HorizonFile,
		FieldRef: &corev1.ObjectFieldSelector{FieldPath: "metadata.annotations['" + AnnotationHorizon + "']"},
	}
	pod.Volumes = append(pod.Volumes, corev1.Volume{
		Name:         volume,
		VolumeSource: corev1.VolumeSource{DownwardAPI: &corev1.DownwardAPIVolumeSource{Items: []corev1.DownwardAPIVolumeFile{file}}},
	})
	container := &pod.Containers[0]
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: volume, MountPath: backupapi.HorizonDir, ReadOnly: true})
}
