package k8sutils

import (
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
			// The API server copies this field and ServiceAccountName into each other, so removing one alone does nothing.
			DeprecatedServiceAccount: s.ServiceAccountName,
			// A Service named redis would put REDIS_PORT=tcp://... into every pod.
			EnableServiceLinks: ptr.To(false),
		},
	}
	if s.HostNetwork {
		template.Spec.HostNetwork, template.Spec.DNSPolicy = true, corev1.DNSClusterFirstWithHostNet
	}
	s.CopyMetadata(&template.ObjectMeta)
	template.Annotations[AnnotationRevision] = s.revision(template.Spec, settings)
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

// agentPod is what the agent is told about its pod.
func (s PodSet) agentPod() agentapi.Pod {
	limits := s.resources().Limits
	pod := agentapi.Pod{
		Mode:            s.Mode,
		Port:            int(s.Port),
		Durable:         s.Durable,
		GraceSeconds:    s.graceSeconds(),
		PasswordFromEnv: s.passwordFromEnv(),
		MemoryLimit:     limits.Memory().Value(),
	}
	if s.NodeConf != nil {
		pod.NodeDir = v1beta2.MountNodeConf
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

// HasAgent reports whether this operator made the pod or template.
func HasAgent(pod *metav1.ObjectMeta) bool { return pod.Annotations[AnnotationRevision] != "" }

// TLSOf returns the TLS settings that a pod spec was built from, by either operator, or nil if it has none.
func TLSOf(spec *corev1.PodSpec) *v1beta2.TLSConfig {
	volume := slices.IndexFunc(spec.Volumes, func(v corev1.Volume) bool { return v.Name == v1beta2.VolumeTLS && v.Secret != nil })
	if volume < 0 {
		return nil
	}
	file := func(variable, fallback string) string {
		if i := slices.IndexFunc(spec.Containers[0].Env, func(e corev1.EnvVar) bool { return e.Name == variable }); i >= 0 {
			return path.Base(spec.Containers[0].Env[i].Value)
		}
		return fallback
	}
	// The default CA is optional, and one that is named is not.
	ca := file("REDIS_TLS_CA_CERT", "")
	if ca == defaultCAKey {
		ca = ""
	}
	return &v1beta2.TLSConfig{
		Secret: *spec.Volumes[volume].Secret, CA: ca,
		Cert: file("REDIS_TLS_CERT", corev1.TLSCertKey), Key: file("REDIS_TLS_CERT_KEY", corev1.TLSPrivateKeyKey),
	}
}
