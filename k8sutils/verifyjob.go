package k8sutils

import (
	"path"
	"slices"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

const (
	// A verification may take verifyStartTime, and a second for each slowestLoadRate bytes.
	verifyStartTime = 30 * time.Minute
	slowestLoadRate = 1 << 20
	// A server is expected to need emptyServerMemory, and memoryPerStoredByte for each byte of its snapshot.
	emptyServerMemory   = 64 << 20
	memoryPerStoredByte = 4
)

// VerifyJob returns the Job that loads a complete backup in the source's image. The backup program is copied into that
// container, so that it can download and load one shard at a time.
func VerifyJob(backup *v1beta2.RedisBackup, source []PodSet) *batchv1.Job {
	s := source[0]
	job := backupJob(s, backup, backupapi.Verify, backupapi.Request{})
	deadline := min(verifyStartTime+time.Duration(backup.Status.Bytes/slowestLoadRate)*time.Second, jobDeadline)
	job.Spec.ActiveDeadlineSeconds = ptr.To(int64(deadline.Seconds()))
	job.Spec.BackoffLimit = ptr.To[int32](1)

	pod := &job.Spec.Template.Spec
	pod.Affinity = nodeAffinityOnly(s)
	program := path.Join(v1beta2.MountAgent, "backup")
	verify := &pod.Containers[0]
	verify.Resources = verifyResources(s, backup.Status)
	pod.InitContainers = []corev1.Container{{
		Name: v1beta2.ContainerAgentInit, Image: verify.Image, ImagePullPolicy: verify.ImagePullPolicy,
		Command:   []string{"/backup", backupapi.Install, program},
		Resources: verify.Resources, SecurityContext: verify.SecurityContext,
		VolumeMounts:             []corev1.VolumeMount{{Name: v1beta2.VolumeAgent, MountPath: v1beta2.MountAgent}},
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}}

	verify.Image, verify.ImagePullPolicy = s.KubernetesConfig.Image, s.KubernetesConfig.ImagePullPolicy
	verify.Command = []string{program, backupapi.Verify}
	verify.Env = append(verify.Env, onlyEnv(withEnv(nil, s.Env), "PATH", "LD_LIBRARY_PATH")...)
	for _, volume := range verifyVolumes(s) {
		if !slices.ContainsFunc(pod.Volumes, func(added corev1.Volume) bool { return added.Name == volume.mount.Name }) {
			pod.Volumes = append(pod.Volumes, corev1.Volume{Name: volume.mount.Name, VolumeSource: volume.source})
		}
		verify.VolumeMounts = append(verify.VolumeMounts, volume.mount)
	}
	return job
}

// verifyResources gives the Job the memory of one server, which is enough for the largest shard. If the instance sets
// none, it requests an estimate, so that the pod is not put on a node where it would crowd out the servers.
func verifyResources(s PodSet, stored v1beta2.RedisBackupStatus) corev1.ResourceRequirements {
	resources := corev1.ResourceRequirements{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("100m")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1")},
	}
	servers := serverResources(s)
	if limit, isSet := servers.Limits[corev1.ResourceMemory]; isSet {
		resources.Limits[corev1.ResourceMemory] = limit
	}
	if request, isSet := servers.Requests[corev1.ResourceMemory]; isSet {
		resources.Requests[corev1.ResourceMemory] = request
	} else if servers.Limits.Memory().IsZero() {
		estimate := emptyServerMemory + memoryPerStoredByte*stored.Bytes/int64(max(stored.Shards, 1))
		resources.Requests[corev1.ResourceMemory] = *resource.NewQuantity(estimate, resource.BinarySI)
	}
	return resources
}

// verifyVolumes returns an emptyDir for one shard, the volumes of the program and the settings, and those of the user's
// volumes that may hold modules. None of them has the servers' data.
func verifyVolumes(s PodSet) []mountedVolume {
	volumes := []mountedVolume{{
		source: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}},
		mount:  corev1.VolumeMount{Name: "verified-shard", MountPath: backupapi.VerifyDir},
	}}
	for _, volume := range generatedVolumes(s) {
		if name := volume.mount.Name; name == v1beta2.VolumeAgent || name == v1beta2.VolumeAgentSettings {
			volumes = append(volumes, volume)
		}
	}
	for _, volume := range s.Extra.Volumes {
		for _, mount := range s.Extra.Mounts {
			if mount.Name == volume.Name && isSameInEveryPod(volume.VolumeSource) {
				mount.ReadOnly = true
				volumes = append(volumes, mountedVolume{source: volume.VolumeSource, mount: mount})
			}
		}
	}
	return volumes
}

func isSameInEveryPod(volume corev1.VolumeSource) bool {
	isFromAnObject := volume.ConfigMap != nil || volume.Secret != nil || volume.Projected != nil
	return isFromAnObject || volume.Image != nil
}
