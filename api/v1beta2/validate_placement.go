package v1beta2

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

const (
	requiredTerms  = "requiredDuringSchedulingIgnoredDuringExecution"
	preferredTerms = "preferredDuringSchedulingIgnoredDuringExecution"
)

func (p *problems) placement(path *field.Path, placement *Placement) {
	p.add(metavalidation.ValidateLabels(placement.NodeSelector, path.Child("nodeSelector"))...)
	p.affinity(path.Child("affinity"), placement.Affinity)
	for i, toleration := range placement.Tolerations {
		p.toleration(path.Child("tolerations").Index(i), toleration)
	}
	p.spread(path.Child("topologySpreadConstraints"), placement.TopologySpreadConstraints)
	p.securityContext(path.Child("securityContext"), placement.SecurityContext)
	p.notNegative(path.Child("terminationGracePeriodSeconds"), ptr.Deref(placement.TerminationGracePeriodSeconds, 0))
}

func (p *problems) toleration(path *field.Path, toleration corev1.Toleration) {
	exists := toleration.Operator == corev1.TolerationOpExists
	if toleration.Key != "" {
		p.add(metavalidation.ValidateLabelName(toleration.Key, path.Child("key"))...)
	} else if !exists {
		p.invalid(path.Child("operator"), toleration.Operator, "must be Exists when key is empty")
	}
	if exists && toleration.Value != "" {
		p.invalid(path.Child("value"), toleration.Value, "must be empty when operator is Exists")
	}
	oneOf(p, path.Child("operator"), toleration.Operator,
		corev1.TolerationOpEqual, corev1.TolerationOpExists, corev1.TolerationOpLt, corev1.TolerationOpGt)
	oneOf(p, path.Child("effect"), toleration.Effect,
		corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute)
	if toleration.TolerationSeconds != nil && toleration.Effect != corev1.TaintEffectNoExecute {
		p.invalid(path.Child("effect"), toleration.Effect, "must be NoExecute when tolerationSeconds is set")
	}
}

func (p *problems) spread(path *field.Path, constraints []corev1.TopologySpreadConstraint) {
	seen := map[string]bool{}
	for i, constraint := range constraints {
		path := path.Index(i)
		if constraint.MaxSkew < 1 {
			p.invalid(path.Child("maxSkew"), constraint.MaxSkew, "must be greater than zero")
		}
		if constraint.TopologyKey == "" {
			p.add(field.Required(path.Child("topologyKey"), "name a node label"))
		}
		oneOf(p, path.Child("whenUnsatisfiable"), constraint.WhenUnsatisfiable, corev1.DoNotSchedule, corev1.ScheduleAnyway)
		p.labelSelector(path.Child("labelSelector"), constraint.LabelSelector)
		key := constraint.TopologyKey + ", " + string(constraint.WhenUnsatisfiable)
		if seen[key] {
			p.add(field.Duplicate(path, key))
		}
		seen[key] = true
	}
}

func (p *problems) affinity(path *field.Path, affinity *corev1.Affinity) {
	if affinity == nil {
		return
	}
	if node := affinity.NodeAffinity; node != nil {
		p.nodeAffinity(path.Child("nodeAffinity"), node)
	}
	if pod := affinity.PodAffinity; pod != nil {
		p.podAffinity(path.Child("podAffinity"), *pod)
	}
	if pod := affinity.PodAntiAffinity; pod != nil {
		p.podAffinity(path.Child("podAntiAffinity"), corev1.PodAffinity(*pod))
	}
}

func (p *problems) nodeAffinity(path *field.Path, affinity *corev1.NodeAffinity) {
	if required := affinity.RequiredDuringSchedulingIgnoredDuringExecution; required != nil {
		path := path.Child(requiredTerms, "nodeSelectorTerms")
		if len(required.NodeSelectorTerms) == 0 {
			p.add(field.Required(path, "give at least one term"))
		}
		for i, term := range required.NodeSelectorTerms {
			p.nodeTerm(path.Index(i), term)
		}
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		path := path.Child(preferredTerms).Index(i)
		p.between(path.Child("weight"), int64(term.Weight), 1, 100)
		p.nodeTerm(path.Child("preference"), term.Preference)
	}
}

func (p *problems) nodeTerm(path *field.Path, term corev1.NodeSelectorTerm) {
	for i, match := range term.MatchExpressions {
		path := path.Child("matchExpressions").Index(i)
		p.add(metavalidation.ValidateLabelName(match.Key, path.Child("key"))...)
		oneOf(p, path.Child("operator"), match.Operator, corev1.NodeSelectorOpIn, corev1.NodeSelectorOpNotIn,
			corev1.NodeSelectorOpExists, corev1.NodeSelectorOpDoesNotExist, corev1.NodeSelectorOpGt, corev1.NodeSelectorOpLt)
		takesNone := match.Operator == corev1.NodeSelectorOpExists || match.Operator == corev1.NodeSelectorOpDoesNotExist
		if takesNone != (len(match.Values) == 0) {
			p.invalid(path.Child("values"), match.Values, "must be empty for Exists and DoesNotExist, and only for them")
		}
	}
}

func (p *problems) podAffinity(path *field.Path, affinity corev1.PodAffinity) {
	for i, term := range affinity.RequiredDuringSchedulingIgnoredDuringExecution {
		p.podTerm(path.Child(requiredTerms).Index(i), term)
	}
	for i, term := range affinity.PreferredDuringSchedulingIgnoredDuringExecution {
		path := path.Child(preferredTerms).Index(i)
		p.between(path.Child("weight"), int64(term.Weight), 1, 100)
		p.podTerm(path.Child("podAffinityTerm"), term.PodAffinityTerm)
	}
}

func (p *problems) podTerm(path *field.Path, term corev1.PodAffinityTerm) {
	p.add(metavalidation.ValidateLabelName(term.TopologyKey, path.Child("topologyKey"))...)
	p.labelSelector(path.Child("labelSelector"), term.LabelSelector)
	p.labelSelector(path.Child("namespaceSelector"), term.NamespaceSelector)
}

func (p *problems) labelSelector(path *field.Path, selector *metav1.LabelSelector) {
	p.add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, path)...)
}
