package k8sutils

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// OperatorLabels select the operator's pods, as the chart and the manifests label them.
var OperatorLabels = map[string]string{"app.kubernetes.io/name": "redis-operator"}

// IngressPolicy returns the NetworkPolicy of the set's pods. related are all the sets that they work with, their own included.
func (s PodSet) IngressPolicy(settings agentapi.Settings, related []PodSet) *networkingv1.NetworkPolicy {
	selecting := func(labels map[string]string) *metav1.LabelSelector {
		return &metav1.LabelSelector{MatchLabels: labels}
	}
	members := []networkingv1.NetworkPolicyPeer{{
		NamespaceSelector: selecting(map[string]string{corev1.LabelMetadataName: s.OperatorNamespace}),
		PodSelector:       selecting(OperatorLabels),
	}}
	for _, set := range related {
		members = append(members, networkingv1.NetworkPolicyPeer{PodSelector: selecting(set.Selector())})
	}
	backups := networkingv1.NetworkPolicyPeer{PodSelector: selecting(map[string]string{v1beta2.LabelSetupType: SetupTypeBackup})}
	return &networkingv1.NetworkPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: "networking.k8s.io/v1", Kind: "NetworkPolicy"},
		ObjectMeta: objectMeta(s, s.Name),
		Spec: networkingv1.NetworkPolicySpec{
			PodSelector: *selecting(s.Selector()),
			PolicyTypes: []networkingv1.PolicyType{networkingv1.PolicyTypeIngress},
			Ingress: []networkingv1.NetworkPolicyIngressRule{
				{From: members},
				{From: []networkingv1.NetworkPolicyPeer{backups}, Ports: backupPorts(s)},
				{From: s.NetworkPolicy.From, Ports: publicPorts(s, settings)},
			},
		},
	}
}

// backupPorts returns the server's port, which a backup reads from, and the agent's, which a restore writes to.
func backupPorts(s PodSet) []networkingv1.NetworkPolicyPort {
	return []networkingv1.NetworkPolicyPort{policyPort(s.Port, ""), policyPort(int32(agentapi.Port(int(s.Port))), "")}
}

// publicPorts returns the ports that clients and scrapers use.
func publicPorts(s PodSet, settings agentapi.Settings) []networkingv1.NetworkPolicyPort {
	ports := []networkingv1.NetworkPolicyPort{policyPort(s.Port, "")}
	if settings.Gate != nil {
		ports = append(ports, policyPort(int32(agentapi.GatePort(int(s.Port))), ""))
	}
	if s.IsSentinel() && s.ExternalAccess != nil {
		ports = append(ports, policyPort(int32(agentapi.ExternalPort(int(s.Port))), ""))
	}
	if announcesNodePorts(s, settings) { // The bus then comes from the nodes' addresses.
		ports = append(ports, policyPort(busPort(s), ""))
	}
	if s.RedisExporter.IsEnabled() {
		ports = append(ports, policyPort(s.RedisExporter.Port, ""))
	}
	for _, sidecar := range s.Sidecars {
		for _, port := range sidecar.Ports {
			ports = append(ports, policyPort(port.ContainerPort, port.Protocol))
		}
	}
	return ports
}

func policyPort(number int32, protocol corev1.Protocol) networkingv1.NetworkPolicyPort {
	return networkingv1.NetworkPolicyPort{Port: new(intstr.FromInt32(number)), Protocol: new(cmp.Or(protocol, corev1.ProtocolTCP))}
}
