package k8sutils

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// PodMonitorKind is the Prometheus operator's kind, which a cluster may not have.
var PodMonitorKind = schema.GroupVersionKind{Group: "monitoring.coreos.com", Version: "v1", Kind: "PodMonitor"}

// PodMonitor has the few fields of that kind that the operator sets.
type PodMonitor struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              PodMonitorSpec `json:"spec"`
}

// PodMonitorSpec says which pods Prometheus scrapes, and how.
type PodMonitorSpec struct {
	Selector  metav1.LabelSelector `json:"selector"`
	Endpoints []PodMonitorEndpoint `json:"podMetricsEndpoints"`
}

// PodMonitorEndpoint is a named port to scrape.
type PodMonitorEndpoint struct {
	Port        string       `json:"port"`
	Interval    string       `json:"interval,omitempty"`
	Relabelings []Relabeling `json:"relabelings,omitempty"`
}

// Relabeling sets a label of the scraped series.
type Relabeling struct {
	SourceLabels []string `json:"sourceLabels"`
	TargetLabel  string   `json:"targetLabel"`
	Replacement  string   `json:"replacement"`
}

// PodMonitorRef names the resource's PodMonitor. The mode is in the name, because resources of two kinds can have the
// same name.
func (s PodSet) PodMonitorRef() *metav1.PartialObjectMetadata {
	ref := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: s.Owner.GetNamespace(), Name: s.Owner.GetName() + "-" + string(s.Mode)}}
	ref.SetGroupVersionKind(PodMonitorKind)
	return ref
}

// PodMonitorFingerprint covers only the spec's podMonitor block, and is empty if that asks for none.
func (s PodSet) PodMonitorFingerprint() string {
	if !s.RedisExporter.Monitored() {
		return ""
	}
	return agentapi.Hash(mustJSON(s.RedisExporter.PodMonitor))
}

// PodMonitor returns the PodMonitor of all the resource's exporters. It gets none of the resource's labels and
// annotations, as it does not follow their changes.
func (s PodSet) PodMonitor() PodMonitor {
	ref := s.PodMonitorRef()
	asked := s.RedisExporter.PodMonitor
	meta := objectMeta(s, ref.Name)
	meta.Labels = merge(s.InstanceSelector(), asked.Labels)
	meta.Annotations = merge(ownerAnnotations(s), map[string]string{annotationApplied: s.PodMonitorFingerprint()})
	return PodMonitor{TypeMeta: ref.TypeMeta, ObjectMeta: meta, Spec: PodMonitorSpec{
		Selector: metav1.LabelSelector{MatchLabels: s.InstanceSelector()},
		Endpoints: []PodMonitorEndpoint{{
			Port: portExporter, Interval: asked.Interval,
			// The label that a ServiceMonitor would give, and by which the Opstree dashboards filter.
			Relabelings: []Relabeling{{SourceLabels: []string{"__meta_kubernetes_pod_label_app"}, TargetLabel: "service", Replacement: "${1}-metrics"}},
		}},
	}}
}

// ApplyPodMonitor writes the PodMonitor. Going through its metadata needs no type in the client's scheme.
func (s PodSet) ApplyPodMonitor(ctx context.Context, writer client.Writer) error {
	patch := client.RawPatch(types.ApplyPatchType, mustJSON(s.PodMonitor()))
	return writer.Patch(ctx, s.PodMonitorRef(), patch, client.FieldOwner(FieldManager), client.ForceOwnership)
}
