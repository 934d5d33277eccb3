// Package request handles the annotations by which a person asks for a switchover or forces a primary.
package request

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/internal/topology"
)

// Requests holds the pod that each annotation names. It is empty if the annotation is absent or names no usable pod.
type Requests struct {
	// Switchover may also be topology.AnyMember.
	Switchover string
	Force      string
}

// Read returns what the instance's annotations ask for.
func Read(snapshot inventory.Snapshot) (requests Requests) {
	valueOf := func(annotation string) string {
		return strings.ToLower(strings.TrimSpace(snapshot.Instance.GetAnnotations()[annotation]))
	}
	switchover, force := valueOf(v1beta2.AnnotationSwitchover), valueOf(v1beta2.AnnotationForcePrimary)
	isGroupWithReplicas := snapshot.Main.Replicas > 1 && !snapshot.Main.IsCluster()
	if switchover == v1beta2.SwitchoverAny && isGroupWithReplicas {
		requests.Switchover = topology.AnyMember
	}
	for _, pod := range snapshot.DataPods() {
		// A pod that a scale-in is about to remove may hold the copy to keep, but is no place to switch to.
		if pod.Name == switchover && pod.Ordinal < pod.Workload.Replicas {
			requests.Switchover = pod.Name
		}
		if pod.Name == force {
			requests.Force = pod.Name
		}
	}
	return requests
}

// Admitted returns the requests that the deciders are to see. A force is among them only after Review has accepted it.
func (r Requests) Admitted(last *v1beta2.ForcePrimaryStatus) Requests {
	if last == nil || !last.InProgress || last.Pod != r.Force {
		r.Force = ""
	}
	return r
}

// Outcome is the step that was decided with the admitted requests, and what the observation showed for a force.
type Outcome struct {
	Step topology.Step
	// Named is the member that the force names, and HasPrimary says whether its group or shard has a primary.
	Named      topology.Member
	HasPrimary bool
}

// Review brings the annotations and status.forcePrimary in line with what is left of the requests after a step.
func (r Requests) Review(ctx context.Context, uncached client.Reader, resource *status.Resource, outcome Outcome) (status.Report, error) {
	forceLeft, report, err := r.reviewForce(ctx, uncached, resource, outcome)
	if err != nil {
		return report, err
	}
	forceReport, forceErr := updateAnnotation(ctx, resource, v1beta2.AnnotationForcePrimary, r.Force, forceLeft)
	switchoverReport, switchoverErr := updateAnnotation(ctx, resource, v1beta2.AnnotationSwitchover, r.Switchover, outcome.Step.Switchover)
	report.Merge(forceReport, switchoverReport)
	return report, errors.Join(forceErr, switchoverErr)
}

// reviewForce admits, drops or ends a force, and returns the pod that it still names. A new force is judged by a step that
// was decided without it, and takes effect from the next reconcile.
func (r Requests) reviewForce(ctx context.Context, uncached client.Reader, resource *status.Resource, outcome Outcome) (left string, report status.Report, err error) {
	common := resource.Draft().Common()
	if r.Force == "" {
		if common.ForcePrimary != nil {
			common.ForcePrimary.InProgress = false
		}
		return "", report, nil
	}

	var refusal string
	switch isNew := r.Admitted(common.ForcePrimary).Force == ""; {
	case isNew:
		left = r.Force
		if refusal, err = refuseNewForce(ctx, uncached, resource, outcome); err != nil {
			return left, report, err
		}
		report.RequeueIn(status.AfterAction)
	case outcome.Step.Force != "":
		left, refusal = r.Force, topology.AbandonForce(outcome.Named)
	}
	if refusal != "" {
		left = ""
		report.Warning(v1beta2.ReasonRequestIgnored, "Removed the annotation "+v1beta2.AnnotationForcePrimary+": "+refusal)
	}
	common.ForcePrimary = &v1beta2.ForcePrimaryStatus{Pod: r.Force, InProgress: left != ""}
	return left, report, nil
}

// refuseNewForce returns why a new force must be dropped, or "". Besides the reasons of topology.RefuseForce, it drops a
// request that a deploy tool has put back after the operator removed it.
func refuseNewForce(ctx context.Context, uncached client.Reader, resource *status.Resource, outcome Outcome) (string, error) {
	if refusal := topology.RefuseForce(outcome.Named, outcome.Step, outcome.HasPrimary); refusal != "" {
		return refusal, nil
	}
	if last := resource.Draft().Common().ForcePrimary; last == nil || last.Pod != outcome.Named.Name {
		return "", nil
	}
	live := status.Clone(resource.Stored()) // The cache drops managedFields.
	if err := uncached.Get(ctx, client.ObjectKeyFromObject(live), live); err != nil || isSetByHand(live, v1beta2.AnnotationForcePrimary) {
		return "", err
	}
	return "the last request named " + outcome.Named.Name + " too, so this may be that one put back. To force it again, use kubectl annotate", nil
}

// imperativeManagers are the names under which kubectl records a change that no manifest holds.
var imperativeManagers = []string{"kubectl-annotate", "kubectl-edit", "kubectl-patch"}

func isSetByHand(object metav1.Object, annotation string) bool {
	return slices.ContainsFunc(object.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		ownsIt := entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+annotation+`"`))
		return ownsIt && slices.Contains(imperativeManagers, entry.Manager)
	})
}

// updateAnnotation sets an annotation that asked for the pod named to what is left of the request, or removes it.
func updateAnnotation(ctx context.Context, resource *status.Resource, annotation, named, left string) (report status.Report, err error) {
	given, isPresent := resource.Stored().GetAnnotations()[annotation]
	isUnchanged := left != "" && left == named
	if !isPresent || isUnchanged {
		return report, nil
	}
	if named == "" {
		report.Warning(v1beta2.ReasonRequestIgnored, "Removed the annotation "+annotation+": "+cmp.Or(given, `""`)+" is not a pod that can be primary")
	}
	return report, resource.PatchMetadata(ctx, func(instance v1beta2.Instance) {
		if left == "" {
			delete(instance.GetAnnotations(), annotation)
		} else {
			instance.GetAnnotations()[annotation] = left
		}
	})
}
