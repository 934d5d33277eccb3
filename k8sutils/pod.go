package k8sutils

import (
	"encoding/json"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const aclFileName = "user.acl"

func podTemplate(s PodSet, settings agentapi.Settings) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		Spec: corev1.PodSpec{
			InitContainers:                initContainers(s),
			Containers:                    podContainers(s, settings),
			Volumes:                       podVolumes(s),
			SecurityContext:               podSecurityContext(s),
			ImagePullSecrets:              s.KubernetesConfig.ImagePullSecrets,
			NodeSelector:                  s.NodeSelector,
			Affinity:                      podAffinity(s),
			Tolerations:                   s.Tolerations,
			TopologySpreadConstraints:     s.TopologySpreadConstraints,
			PriorityClassName:             s.PriorityClassName,
			ServiceAccountName:            s.ServiceAccountName,
			TerminationGracePeriodSeconds: ptr.To(graceSeconds(s)),
			// The API server copies this field and ServiceAccountName into each other, so removing one alone does nothing.
			DeprecatedServiceAccount: s.ServiceAccountName,
			// A Service named redis would put REDIS_PORT=tcp://... into every pod.
			EnableServiceLinks: ptr.To(false),
		},
	}
	if s.HostNetwork && !s.ExposureWithheld(settings) {
		template.Spec.HostNetwork = true
		template.Spec.DNSPolicy = corev1.DNSClusterFirstWithHostNet
	}
	s.CopyMetadata(&template.ObjectMeta)
	template.Annotations[AnnotationRevision] = podRevision(s, template.Spec, settings)
	applyFixes(s, &template)
	if s.DropsAffinityLabelKeys { // After the revision, so that upgrading Kubernetes restarts no pod.
		template.Spec.Affinity = withoutLabelKeys(template.Spec.Affinity)
	}
	return template
}

// podRevision fingerprints all that a pod must be restarted for. It leaves out the agent's image, so that upgrading the
// operator restarts no pod.
func podRevision(s PodSet, spec corev1.PodSpec, settings agentapi.Settings) string {
	spec.InitContainers = slices.Clone(spec.InitContainers)
	spec.InitContainers[0].Image = ""
	content := append(mustJSON(spec), s.Owner.GetAnnotations()[v1beta2.AnnotationRestart]...)
	if settings.Group != nil { // Without a restart, a Sentinel would go on monitoring the old group beside the new one.
		content = append(content, settings.Group.Name+" "+settings.Members...)
	}
	return agentapi.Hash(content)
}

func graceSeconds(s PodSet) int64 {
	return ptr.Deref(s.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}

// agentPod is what the agent is told about its pod.
func agentPod(s PodSet) agentapi.Pod {
	limits := serverResources(s).Limits
	pod := agentapi.Pod{
		Mode:            s.Mode,
		Port:            int(s.Port),
		Durable:         s.Durable,
		GraceSeconds:    graceSeconds(s),
		PasswordFromEnv: passwordFromEnv(s),
		MemoryLimit:     limits.Memory().Value(),
	}
	if s.NodeConf != nil {
		pod.NodeDir = v1beta2.MountNodeConf
	}
	if s.TLS != nil {
		pod.TLS, pod.AllowsPlaintext = ptr.To(tlsFiles(s)), s.TLSStage.TakesBoth()
	}
	if s.ACL.FromPVC() {
		pod.ACLFile = path.Join(v1beta2.MountACLPVC, aclFileName)
	}
	return pod
}

// AgentPodOf returns what the agent of a pod or a template is told about it, or false if there is no agent.
func AgentPodOf(spec *corev1.PodSpec) (pod agentapi.Pod, hasAgent bool) {
	_, variable := serverContainerOf(spec)
	err := json.Unmarshal([]byte(variable.Value), &pod)
	return pod, err == nil
}

// TellingVolumes trims a pod's volumes, for the cache, to what TLSStageOf and HasDataVolume need of a pod with no agent.
func TellingVolumes(spec *corev1.PodSpec) []corev1.Volume {
	if _, variable := serverContainerOf(spec); variable.Value != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(spec.Volumes), func(volume corev1.Volume) bool {
		return !isTLSVolume(volume) && volume.PersistentVolumeClaim == nil
	})
}

// HasDataVolume reports whether one of the set's pods was made with a claim from the data template.
func (s PodSet) HasDataVolume(spec *corev1.PodSpec) bool {
	declared, _ := AgentPodOf(spec)
	return declared.Durable || slices.ContainsFunc(spec.Volumes, func(volume corev1.Volume) bool {
		return volume.Name == s.DataClaimTemplate() && volume.PersistentVolumeClaim != nil
	})
}

// HasAgent reports whether this operator made the pod or template.
func HasAgent(pod *metav1.ObjectMeta) bool { return pod.Annotations[AnnotationRevision] != "" }
