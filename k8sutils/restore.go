package k8sutils

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// AnnotationRestore fingerprints the backup that a pod was made to restore.
const AnnotationRestore = "redis.opstreelabs.in/restore"

// Restores reports whether the set's pods are to start from a backup.
func (s PodSet) Restores() bool {
	return s.Owner.Common().Restore.Pending() && !s.IsSentinel() && s.Role != RoleFollower
}

// AddRestore puts the restore into a finished template. It is thus not part of the revision, and taking it out again
// restarts no pod.
func (s PodSet) AddRestore(template *corev1.PodTemplateSpec, from v1beta2.S3Location, moment backupapi.Moment) {
	target := backupapi.Target{UID: string(s.Owner.GetUID()), Cluster: s.IsCluster(), NodeDir: agentPod(s).NodeDir, Moment: moment}
	container := backupContainer(s, backupapi.Restore, backupapi.Request{Target: target}, from)
	container.Name = v1beta2.ContainerRestore
	container.VolumeMounts = dataMounts(s)
	container.Resources = serverResources(s)
	container.SecurityContext = serverSecurityContext(s)
	container.Env = append(container.Env, fieldEnv(agentapi.EnvPodName, "metadata.name"))
	container.Env = withEnv(container.Env, onlyEnv(s.Env, "DATA_DIR", "NODE_CONF_DIR"))
	// Before the user's init container, whose files would count as data.
	template.Spec.InitContainers = slices.Insert(template.Spec.InitContainers, 1, container)
	fingerprint := mustJSON(from)
	if !moment.IsZero() {
		fingerprint = append(fingerprint, mustJSON(moment)...)
	}
	template.Annotations[AnnotationRestore] = agentapi.Hash(fingerprint)
}

// RestoresWithoutBackup reports whether AddRestore was given no location for this pod or template. Such a pod starts
// only if its volume holds data, or if it is a replica.
func RestoresWithoutBackup(annotations map[string]string) bool {
	return annotations[AnnotationRestore] == agentapi.Hash(mustJSON(v1beta2.S3Location{}))
}
