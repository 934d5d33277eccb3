package k8sutils

import (
	"cmp"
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

func (s PodSet) podTemplate(settings agentapi.Settings) corev1.PodTemplateSpec {
	template := corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: s.Selector(), Annotations: s.marks()},
		Spec: corev1.PodSpec{
			InitContainers:                s.initContainers(),
			Containers:                    s.containers(settings),
			Volumes:                       s.volumes(),
			SecurityContext:               s.podSecurityContext(),
			ImagePullSecrets:              s.KubernetesConfig.ImagePullSecrets,
			NodeSelector:                  s.NodeSelector,
			Affinity:                      s.affinity(),
			Tolerations:                   s.Tolerations,
			TopologySpreadConstraints:     s.TopologySpreadConstraints,
			PriorityClassName:             s.PriorityClassName,
			ServiceAccountName:            s.ServiceAccountName,
			TerminationGracePeriodSeconds: ptr.To(s.graceSeconds()),
			// A Service named redis would put REDIS_PORT=tcp://... into every pod.
			EnableServiceLinks: ptr.To(false),
		},
	}
	template.Annotations[AnnotationRevision] = s.revision(template.Spec, settings)
	s.CopyMetadata(&template.ObjectMeta)
	return template
}

// revision leaves out the agent's image, so that upgrading the operator restarts no pod.
func (s PodSet) revision(spec corev1.PodSpec, settings agentapi.Settings) string {
	spec.InitContainers = slices.Clone(spec.InitContainers)
	spec.InitContainers[0].Image = ""
	content := append(mustJSON(spec), s.Owner.GetAnnotations()[v1beta2.AnnotationRestart]...)
	if settings.Group != nil { // A Sentinel would go on monitoring the old group as well.
		content = append(content, settings.Group.Name+" "+settings.Members...)
	}
	return agentapi.Hash(content)
}

func (s PodSet) graceSeconds() int64 {
	return ptr.Deref(s.TerminationGracePeriodSeconds, corev1.DefaultTerminationGracePeriodSeconds)
}

// affinity prefers to spread the pods over nodes and zones, unless the user says how they should be spread.
func (s PodSet) affinity() *corev1.Affinity {
	affinity := cmp.Or(s.Affinity, &corev1.Affinity{}).DeepCopy()
	if s.Mode == agentapi.Standalone || affinity.PodAntiAffinity != nil || len(s.TopologySpreadConstraints) > 0 {
		return s.Affinity
	}
	apart := func(weight int32, topologyKey string) corev1.WeightedPodAffinityTerm {
		return corev1.WeightedPodAffinityTerm{Weight: weight, PodAffinityTerm: corev1.PodAffinityTerm{
			LabelSelector: &metav1.LabelSelector{MatchLabels: s.Selector()}, TopologyKey: topologyKey,
		}}
	}
	affinity.PodAntiAffinity = &corev1.PodAntiAffinity{
		PreferredDuringSchedulingIgnoredDuringExecution: []corev1.WeightedPodAffinityTerm{
			apart(100, corev1.LabelHostname), apart(50, corev1.LabelTopologyZone),
		},
	}
	return affinity
}

// agentPod is what the agent is told about its pod.
func (s PodSet) agentPod(settings agentapi.Settings) agentapi.Pod {
	pod := agentapi.Pod{
		Mode:            s.Mode,
		Port:            int(s.Port),
		Durable:         s.Durable,
		GraceSeconds:    s.graceSeconds(),
		PasswordFromEnv: s.passwordFromEnv(),
		ConfigHash:      agentapi.Hash([]byte(settings.Config)),
	}
	if s.TLS != nil {
		pod.TLS = ptr.To(s.tlsFiles())
	}
	if s.ACL.FromClaim() {
		pod.ACLFile = path.Join(v1beta2.MountACLClaim, aclFileName)
	}
	return pod
}

func (s PodSet) tlsFiles() agentapi.TLSFiles {
	return agentapi.TLSFiles{
		Cert: path.Join(v1beta2.MountTLS, s.TLS.Cert),
		Key:  path.Join(v1beta2.MountTLS, s.TLS.Key),
		CA:   path.Join(v1beta2.MountTLS, s.CAKey()),
	}
}

// AgentPodOf returns what the agent in such a pod is told, or false if the pod has no agent.
func AgentPodOf(spec *corev1.PodSpec) (pod agentapi.Pod, ok bool) {
	for _, container := range spec.Containers {
		for _, variable := range container.Env {
			if variable.Name == agentapi.EnvPod {
				ok = json.Unmarshal([]byte(variable.Value), &pod) == nil
				return pod, ok
			}
		}
	}
	return pod, false
}

// TLSOf returns the TLS settings that a pod spec was built from, or nil if it has none.
func TLSOf(spec *corev1.PodSpec) *v1beta2.TLSConfig {
	pod, _ := AgentPodOf(spec)
	volume := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == v1beta2.VolumeTLS && v.Secret != nil })
	if pod.TLS == nil || volume < 0 {
		return nil
	}
	return &v1beta2.TLSConfig{Secret: *spec.Volumes[volume].Secret, Cert: path.Base(pod.TLS.Cert), Key: path.Base(pod.TLS.Key)}
}
