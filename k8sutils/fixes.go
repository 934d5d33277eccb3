package k8sutils

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// annotationFixes lists, by name, the fixes that a pod was created with.
const annotationFixes = "redis.opstreelabs.in/fixes"

// Fix is a change that an operator release makes to the pods, and that a running pod gets only by being replaced.
//
// Fixes are applied to the pod template after its revision has been computed. So new pods have them, and upgrading
// the operator restarts none of the old ones. Every change to the template or the agent that running pods should get
// is added to the list below. Names are stored on pods, and never change.
type Fix struct {
	Name string
	// Summary tells users what a pod gains, as in "a lock on the data volume".
	Summary string
	// appliesTo is nil if the fix is for every pod.
	appliesTo func(PodSet) bool
	// apply is nil if the fix is in the agent alone, which each new pod copies from the operator's image.
	apply func(PodSet, *corev1.PodSpec)
	// annotations are read by admission webhooks, and so affect only new pods. The resource's own annotations override
	// them.
	annotations map[string]string
}

// fixAccess is the fix that brings an agent of agentapi.AccessProtocol.
const fixAccess = "access"

var fixes = []Fix{
	{Name: "logins", Summary: "internal credentials rotate, and an empty ACL file or REDIS_PASSWORD is refused"},
	{
		Name: "exporter-scrape", Summary: "the exporter's /scrape route is closed",
		appliesTo: func(s PodSet) bool { return s.RedisExporter.IsEnabled() }, apply: secureExporter,
	},
	{
		Name: "import-guard", Summary: "an import keeps its copy when the outside server loses its data",
		appliesTo: func(s PodSet) bool { return s.Mode == agentapi.Replication },
	},
	{
		Name: "lease", Summary: "a lease keeps to one writer, tells busy from dead, and fails over from a lost node in seconds",
		appliesTo: func(s PodSet) bool { return s.Mode != agentapi.Standalone },
	},
	{
		Name: "native-sidecar", Summary: "an Istio proxy starts before a restore, and stops after a handover",
		annotations: map[string]string{annotationNativeSidecar: "true"},
	},
	{
		Name: "no-token", Summary: "no Kubernetes API token is mounted",
		appliesTo: needsNoToken, apply: func(_ PodSet, spec *corev1.PodSpec) { spec.AutomountServiceAccountToken = new(false) },
	},
	{
		Name: "service-links", Summary: "your own containers get the variables of the namespace's Services",
		appliesTo: hasUserContainers, apply: func(_ PodSet, spec *corev1.PodSpec) { spec.EnableServiceLinks = new(true) },
	},
	{
		Name: "user-id", Summary: "a user ID in a namespace where OpenShift assigns none",
		appliesTo: func(s PodSet) bool { return getsNoAssignedIDs(s) && !s.Adopted() },
		apply:     func(_ PodSet, spec *corev1.PodSpec) { setDefaultIDs(spec.SecurityContext) },
	},
	{Name: "reaper", Summary: "exec probes leave no zombie processes"},
	{
		Name: "volume-lock", Summary: "a lock keeps a second server off the data volume",
		appliesTo: func(s PodSet) bool { return holdsData(s) && !hasScratchData(s) },
	},
	{
		Name: fixWriteCheck, Summary: "a check for refused writes, a management connection at maxclients, and a guard against configs that lock it out",
		appliesTo: holdsData,
	},
	{
		Name: fixLargeACL, Summary: "room for an ACL above 800 KiB",
		appliesTo: holdsData,
	},
	{Name: fixAccess, Summary: "RedisUsers, externalAccess, synchronous durability, and TLS for the calls to the agent and for a Cluster's bus"},
	{Name: fixRestore, Summary: "a RedisRestore can restore in place", appliesTo: holdsData},
	{
		Name: "set-aside", Summary: "a copy is set aside before it is overwritten",
		appliesTo: holdsData,
	},
}

func holdsData(s PodSet) bool { return !s.IsSentinel() }

func applicableFixes(s PodSet) []Fix {
	return slices.DeleteFunc(slices.Clone(fixes), func(fix Fix) bool { return fix.appliesTo != nil && !fix.appliesTo(s) })
}

// applyFixes brings a template up to this release, and lists the fixes in it.
func applyFixes(s PodSet, template *corev1.PodTemplateSpec) {
	var names []string
	for _, fix := range applicableFixes(s) {
		if fix.apply != nil {
			fix.apply(s, &template.Spec)
		}
		template.Annotations = merge(fix.annotations, template.Annotations)
		names = append(names, fix.Name)
	}
	template.Annotations[annotationFixes] = strings.Join(names, ",")
}

// MissingFixes returns the fixes that one of the set's pods runs without.
func (s PodSet) MissingFixes(pod *corev1.Pod) []Fix {
	present := strings.Split(pod.Annotations[annotationFixes], ",")
	return slices.DeleteFunc(applicableFixes(s), func(fix Fix) bool { return slices.Contains(present, fix.Name) })
}

func lacksFix(s PodSet, pod *corev1.Pod, name string) bool {
	return slices.ContainsFunc(s.MissingFixes(pod), func(fix Fix) bool { return fix.Name == name })
}

// HasPlaintextAgent reports whether a pod or a template has an agent that takes calls only without TLS.
func HasPlaintextAgent(pod *metav1.ObjectMeta) bool {
	return HasAgent(pod) && !slices.Contains(strings.Split(pod.Annotations[annotationFixes], ","), fixAccess)
}
