package k8sutils

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// mountedVolume is a generated volume and where the server's container has it.
type mountedVolume struct {
	source corev1.VolumeSource
	mount  corev1.VolumeMount
}

// generatedVolumes returns the volumes that the operator adds, other than those for data.
func generatedVolumes(s PodSet) []mountedVolume {
	var all []mountedVolume
	add := func(name, path string, readOnly bool, source corev1.VolumeSource) {
		all = append(all, mountedVolume{source, corev1.VolumeMount{Name: name, MountPath: path, ReadOnly: readOnly}})
	}
	add(v1beta2.VolumeAgent, v1beta2.MountAgent, true, corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}})
	add(v1beta2.VolumeAgentSettings, v1beta2.MountAgentSettings, true, corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{
		SecretName: v1beta2.AgentSecretName(s.Name),
		Items:      []corev1.KeyToPath{{Key: agentapi.SettingsKey, Path: agentapi.SettingsKey}},
	}})
	// In memory, because the config files hold passwords.
	add(v1beta2.VolumeConfig, v1beta2.MountConfig, false,
		corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: corev1.StorageMediumMemory}})
	if names := s.ConfigMapNames(); len(names) > 0 && mountedByUser(s, v1beta2.VolumeExternalConfig) {
		add(v1beta2.VolumeExternalConfig, v1beta2.MountExternalConfig, true, corev1.VolumeSource{
			ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: names[len(names)-1]}},
		})
	}
	if s.TLS != nil {
		add(v1beta2.VolumeTLS, v1beta2.MountTLS, true, corev1.VolumeSource{Secret: &s.TLS.Secret})
	}
	if s.ACL.FromSecret() && mountedByUser(s, v1beta2.VolumeACLSecret) {
		add(v1beta2.VolumeACLSecret, v1beta2.MountACLSecret, true, corev1.VolumeSource{Secret: s.ACL.Secret})
		all[len(all)-1].mount.SubPath = aclFileName
	}
	if s.ACL.FromPVC() {
		add(v1beta2.VolumeACLPVC, v1beta2.MountACLPVC, false, corev1.VolumeSource{
			PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: s.ACL.PersistentVolumeClaim},
		})
	}
	return all
}

// mountedByUser reports whether a sidecar or an extra mount names the volume. The config and ACL volumes exist only
// then: the agent gets both through its settings, so that naming another ConfigMap or Secret restarts no pod.
func mountedByUser(s PodSet, volume string) bool {
	mounts := s.Extra.Mounts
	for _, sidecar := range s.Sidecars {
		mounts = slices.Concat(mounts, sidecar.Mounts)
	}
	return slices.ContainsFunc(mounts, func(mount corev1.VolumeMount) bool { return mount.Name == volume })
}

// hasScratchData reports whether the data directory is an emptyDir of the operator's.
func hasScratchData(s PodSet) bool {
	return !s.IsSentinel() && !s.Durable && s.Extra.DataVolumeName() == ""
}

func podVolumes(s PodSet) []corev1.Volume {
	var volumes []corev1.Volume
	if hasScratchData(s) {
		volumes = append(volumes, corev1.Volume{Name: v1beta2.VolumeData, VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	}
	for _, volume := range generatedVolumes(s) {
		volumes = append(volumes, corev1.Volume{Name: volume.mount.Name, VolumeSource: volume.source})
	}
	return append(volumes, s.Extra.Volumes...)
}

// dataMounts are the data volume and the user's own.
func dataMounts(s PodSet) []corev1.VolumeMount {
	var mounts []corev1.VolumeMount
	if s.Durable {
		mounts = append(mounts, corev1.VolumeMount{Name: s.DataClaimTemplate(), MountPath: v1beta2.MountData})
	} else if hasScratchData(s) {
		mounts = append(mounts, corev1.VolumeMount{Name: v1beta2.VolumeData, MountPath: v1beta2.MountData})
	}
	if s.NodeConf != nil {
		mounts = append(mounts, corev1.VolumeMount{Name: v1beta2.VolumeNodeConf, MountPath: v1beta2.MountNodeConf})
	}
	return append(mounts, s.Extra.Mounts...)
}

// generatedMounts returns the mounts of the named generated volumes, or of all if none is named.
func generatedMounts(s PodSet, names ...string) []corev1.VolumeMount {
	var mounts []corev1.VolumeMount
	for _, volume := range generatedVolumes(s) {
		if len(names) == 0 || slices.Contains(names, volume.mount.Name) {
			mounts = append(mounts, volume.mount)
		}
	}
	return mounts
}

// DataClaimTemplate returns the name of the data claim template.
func (s PodSet) DataClaimTemplate() string { return cmp.Or(s.ClaimTemplateName, s.Name) }

// ClaimTemplates returns the StatefulSet's claim templates.
func (s PodSet) ClaimTemplates() (templates []corev1.PersistentVolumeClaim) {
	if s.NodeConf != nil {
		templates = append(templates, pvcTemplate(s, v1beta2.VolumeNodeConf, *s.NodeConf))
	}
	if s.Durable {
		templates = append(templates, pvcTemplate(s, s.DataClaimTemplate(), s.Storage.VolumeClaimTemplate))
	}
	return templates
}

func pvcTemplate(s PodSet, name string, given corev1.PersistentVolumeClaim) corev1.PersistentVolumeClaim {
	template := corev1.PersistentVolumeClaim{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      merge(copiedLabels(s), given.Labels, fixedLabels(s)),
			Annotations: merge(copiedAnnotations(s), given.Annotations, ownerAnnotations(s)),
		},
		Spec: given.Spec,
	}
	KeepFromArgoCD(&template)
	return template
}

// AnnotationReplaceFor marks a claim that cannot be made to match its template, and is to be replaced. Its value is what
// ClaimShape returns for that template, so that the mark lapses with the next change.
const AnnotationReplaceFor = "redis.opstreelabs.in/replace-for"

// ClaimShape returns the storage class and the size of a claim or a template.
func ClaimShape(claim *corev1.PersistentVolumeClaim) string {
	return ptr.Deref(claim.Spec.StorageClassName, "") + "/" + strconv.FormatInt(claim.Spec.Resources.Requests.Storage().Value(), 10)
}
