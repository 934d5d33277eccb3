package lostnode

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/inventory"
)

// volume is a bound claim of a pod, with where its PersistentVolume can be used.
type volume struct {
	claim *corev1.PersistentVolumeClaim
	// canBeMounted means that a node which is not away can mount it. Otherwise awayNodes are all that could.
	canBeMounted bool
	awayNodes    []inventory.Node
	// isZonal means that it is tied to a zone or a region, and not to particular nodes.
	isZonal bool
}

// reach is what a PersistentVolume's node affinity allows.
type reach struct {
	isAnywhere, isZonal bool
	nodes               []string
	readAt              time.Time
}

// reachLifetime is for how long a reach is used again. PersistentVolumes are not watched, nor are the nodes' labels cached.
const reachLifetime = time.Minute

// annotationSelectedNode is where the scheduler notes the node for which a claim's volume is to be made.
const annotationSelectedNode = "volume.kubernetes.io/selected-node"

// volumesOf returns the bound claims that the StatefulSet made for a pod. Claims that the user mounts are never touched.
func (r Replacer) volumesOf(ctx context.Context, pod inventory.Pod) (volumes []volume, err error) {
	w := pod.Workload
	for _, template := range w.Live.Spec.VolumeClaimTemplates {
		i := slices.IndexFunc(w.Claims, func(claim corev1.PersistentVolumeClaim) bool { return claim.Name == template.Name+"-"+pod.Name })
		if i < 0 || w.Claims[i].Status.Phase != corev1.ClaimBound {
			continue
		}
		v, err := r.volumeOf(ctx, &w.Claims[i])
		if err != nil {
			return nil, err
		}
		volumes = append(volumes, v)
	}
	return volumes, nil
}

func (r Replacer) volumeOf(ctx context.Context, claim *corev1.PersistentVolumeClaim) (v volume, err error) {
	known, isKnown := r.Cache.reaches[claim.UID]
	if !isKnown {
		if known, err = readReach(ctx, r.Reader.Uncached, claim); err != nil {
			return v, fmt.Errorf("finding the nodes of PersistentVolume %s: %w", claim.Spec.VolumeName, err)
		}
		known.readAt = time.Now()
		r.Cache.reaches[claim.UID] = known
	}
	v = volume{claim: claim, canBeMounted: known.isAnywhere, isZonal: known.isZonal}
	for _, name := range known.nodes {
		node, err := r.Reader.Node(ctx, name)
		if err != nil || !node.IsAway() {
			return volume{claim: claim, canBeMounted: true}, err
		}
		v.awayNodes = append(v.awayNodes, node)
	}
	return v, nil
}

func readReach(ctx context.Context, uncached client.Reader, claim *corev1.PersistentVolumeClaim) (reach, error) {
	pv := &corev1.PersistentVolume{}
	err := uncached.Get(ctx, client.ObjectKey{Name: claim.Spec.VolumeName}, pv)
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		// This guess only serves to tell the user. A claim is not deleted unless its volume can be read and retained.
		selected := claim.Annotations[annotationSelectedNode]
		return reach{nodes: []string{selected}, isAnywhere: selected == ""}, nil
	} else if err != nil {
		return reach{}, err
	}
	if pv.Spec.NodeAffinity == nil || pv.Spec.NodeAffinity.Required == nil {
		return reach{isAnywhere: true}, nil
	}

	result := reach{isZonal: true}
	for _, term := range pv.Spec.NodeAffinity.Required.NodeSelectorTerms {
		selector, isUnderstood := selectorOf(term)
		if !isUnderstood {
			return reach{isAnywhere: true}, nil
		}
		nodes := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "NodeList"}}
		if err := uncached.List(ctx, nodes, client.MatchingLabelsSelector{Selector: selector}); err != nil {
			return reach{}, err
		}
		for _, node := range nodes.Items {
			result.nodes = append(result.nodes, node.Name)
		}
		if slices.ContainsFunc(term.MatchExpressions, isNarrowerThanZone) {
			result.isZonal = false
		}
	}
	return result, nil
}

var selectorOperators = map[corev1.NodeSelectorOperator]selection.Operator{
	corev1.NodeSelectorOpIn:           selection.In,
	corev1.NodeSelectorOpNotIn:        selection.NotIn,
	corev1.NodeSelectorOpExists:       selection.Exists,
	corev1.NodeSelectorOpDoesNotExist: selection.DoesNotExist,
	corev1.NodeSelectorOpGt:           selection.GreaterThan,
	corev1.NodeSelectorOpLt:           selection.LessThan,
}

// selectorOf converts a term into a label selector. It leaves out matchFields, which can only select more nodes, and so
// errs toward keeping the claim.
func selectorOf(term corev1.NodeSelectorTerm) (selector labels.Selector, isUnderstood bool) {
	selector = labels.NewSelector()
	for _, expression := range term.MatchExpressions {
		requirement, err := labels.NewRequirement(expression.Key, selectorOperators[expression.Operator], expression.Values)
		if err != nil {
			return nil, false
		}
		selector = selector.Add(*requirement)
	}
	return selector, !selector.Empty()
}

// isNarrowerThanZone reports whether an expression selects by something other than a zone or a region. It looks at the
// end of the key, because storage drivers have keys of their own, such as topology.gke.io/zone.
func isNarrowerThanZone(expression corev1.NodeSelectorRequirement) bool {
	return !strings.HasSuffix(expression.Key, "zone") && !strings.HasSuffix(expression.Key, "region")
}
