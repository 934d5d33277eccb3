package k8sutils

import (
	"cmp"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const defaultCAKey = "ca.crt"

// CAKey returns the key of the CA in the TLS Secret, which need not be there unless the spec names it.
func (s PodSet) CAKey() string { return cmp.Or(s.TLS.CA, defaultCAKey) }

// followTLSStage gives a set the TLS settings of the stage in its resource's status, or the spec's if there is none yet.
func followTLSStage(s *PodSet) {
	s.TLSStage = s.TLS.FinalStage()
	if recorded := s.Owner.Common().TLS; recorded != nil {
		s.TLSStage, s.TLS = recorded.Stage, cmp.Or(s.TLS, recorded.InUse)
	}
	if s.TLSStage == v1beta2.TLSDisabled || s.TLS == nil {
		s.TLSStage, s.TLS = v1beta2.TLSDisabled, nil
	}
	if !s.TLS.IsGenerated() {
		return
	}
	s.Issuer = s.Owner.GetName()
	if s.Monitor != nil {
		s.Issuer = s.Monitor.Replication
		// Clients can check a certificate only against a name. Every Sentinel resolves names before any gives one out.
		s.Monitor.ResolveHostnames = "yes"
		if s.TLSStage.PeersUseTLS() {
			s.Monitor.AnnounceHostnames = "yes"
		}
	} else if s.IsSentinel() {
		s.Issuer = s.Name
	}
	s.TLS = &v1beta2.TLSConfig{
		Generate: true, Cert: corev1.TLSCertKey, Key: corev1.TLSPrivateKeyKey,
		Secret: corev1.SecretVolumeSource{SecretName: v1beta2.GeneratedTLSSecretName(s.Issuer)},
	}
}

// TLSStageOf returns the stage of a pod or a template, by either operator. For both stages that take both kinds of client it
// returns Allowed, since only the agent's settings tell those apart.
func TLSStageOf(spec *corev1.PodSpec) v1beta2.TLSStage {
	declared, _ := AgentPodOf(spec)
	switch {
	case declared.AllowsPlaintext:
		return v1beta2.TLSAllowed
	case declared.TLS != nil || slices.ContainsFunc(spec.Volumes, isTLSVolume):
		return v1beta2.TLSRequired
	default:
		return v1beta2.TLSDisabled
	}
}

func isTLSVolume(volume corev1.Volume) bool {
	return volume.Name == v1beta2.VolumeTLS && volume.Secret != nil
}

// CertificateHosts returns the names under which clients inside Kubernetes reach the set's pods.
func (s PodSet) CertificateHosts() []string {
	services := []string{s.HeadlessService, "*." + s.HeadlessService, v1beta2.AdditionalServiceName(s.Name)}
	if !s.Embedded {
		services = append(services, s.Name)
	}
	if s.hasPrimaryService() {
		services = append(services, v1beta2.PrimaryServiceName(s.Owner.GetName()))
	}
	if s.Mode == agentapi.Replication {
		services = append(services, v1beta2.ReplicaServiceName(s.Name))
	}
	hosts := []string{"localhost", "127.0.0.1", "::1"}
	for _, service := range services {
		inNamespace := service + "." + s.Owner.GetNamespace()
		hosts = append(hosts, service, inNamespace, inNamespace+".svc", s.ServiceHost(service))
	}
	return hosts
}

// OwnedSecret returns a Secret of the set's resource that does not follow its labels and annotations.
func (s PodSet) OwnedSecret(name string, secretType corev1.SecretType, data map[string][]byte) *corev1.Secret {
	meta := objectMeta(s, name)
	meta.Labels, meta.Annotations = s.InstanceSelector(), ownerAnnotations(s)
	return &corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: meta, Type: secretType, Data: data}
}

func tlsFiles(s PodSet) agentapi.TLSFiles {
	return agentapi.TLSFiles{
		Cert: path.Join(v1beta2.MountTLS, s.TLS.Cert),
		Key:  path.Join(v1beta2.MountTLS, s.TLS.Key),
		CA:   path.Join(v1beta2.MountTLS, s.CAKey()),
	}
}

// TLSOf returns the TLS settings that a pod spec was built from, by either operator, or nil if it has none.
func TLSOf(spec *corev1.PodSpec) *v1beta2.TLSConfig {
	volume := slices.IndexFunc(spec.Volumes, isTLSVolume)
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
