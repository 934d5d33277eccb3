package v1beta2

import (
	"net/netip"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

var externalAccessPath = specPath.Child("externalAccess")

// maxDomain leaves room for a pod's name in a host name.
const maxDomain = validation.DNS1123SubdomainMaxLength - validation.DNS1123LabelMaxLength - 1

func (p *problems) externalAccess(access *ExternalAccess) {
	if access == nil {
		return
	}
	oneOf(p, externalAccessPath.Child("type"), access.Type, corev1.ServiceTypeLoadBalancer, corev1.ServiceTypeNodePort)
	p.reference(externalAccessPath.Child("domain"), access.DomainName())
	p.byteCount(externalAccessPath.Child("domain"), len(access.DomainName()), maxDomain)
	p.annotations(externalAccessPath.Child("annotations"), access.Annotations)
	rangesPath := externalAccessPath.Child("loadBalancerSourceRanges")
	if len(access.LoadBalancerSourceRanges) > 0 && access.Type != corev1.ServiceTypeLoadBalancer {
		p.add(field.Forbidden(rangesPath, "a NodePort is open to every source; remove the ranges, or set type: LoadBalancer"))
	}
	for i, text := range access.LoadBalancerSourceRanges {
		if _, err := netip.ParsePrefix(strings.TrimSpace(text)); err != nil {
			p.invalid(rangesPath.Index(i), text, "must be an address range, such as 192.0.2.0/24")
		}
	}
}

func (p *problems) networkPolicy(policy *NetworkPolicy) {
	if !policy.IsEnabled() {
		return
	}
	for i, peer := range policy.From {
		path := specPath.Child("networkPolicy", "from").Index(i)
		hasSelector := peer.PodSelector != nil || peer.NamespaceSelector != nil
		if hasSelector == (peer.IPBlock != nil) {
			p.add(field.Required(path, "set either ipBlock, or one or both of podSelector and namespaceSelector"))
		}
		p.labelSelector(path.Child("podSelector"), peer.PodSelector)
		p.labelSelector(path.Child("namespaceSelector"), peer.NamespaceSelector)
	}
}
