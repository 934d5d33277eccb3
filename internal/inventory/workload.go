package inventory

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Workload is one StatefulSet as the spec describes it, together with what exists of it.
type Workload struct {
	k8sutils.PodSet

	// Live is nil until the StatefulSet exists.
	Live *appsv1.StatefulSet
	// Pods has an entry for each pod that exists or should, in order of ordinal.
	Pods   []Pod
	Claims []corev1.PersistentVolumeClaim

	AgentSecret
	TLSAccess TLSAccess
	// External has the pods whose Service of externalAccess has its address. An empty host stands for the pod's node.
	External map[string]redis.Address
}

// Workload reads what exists of one pod set.
func (r Reader) Workload(ctx context.Context, set k8sutils.PodSet) (w *Workload, err error) {
	w = &Workload{PodSet: set}
	live := &appsv1.StatefulSet{}
	if err := r.Cached.Get(ctx, r.Key(set.Name), live); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if metav1.IsControlledBy(live, set.Owner) {
		w.Live = live
	}

	pods, claims, selector := &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, set.Selector()
	for _, list := range []client.ObjectList{pods, claims} {
		byApp := client.MatchingFields{IndexApp: selector[v1beta2.LabelApp]}
		if err := r.Cached.List(ctx, list, client.InNamespace(r.Namespace), client.MatchingLabels(selector), byApp); err != nil {
			return nil, err
		}
	}
	w.Claims = claims.Items
	w.ClaimTemplateName = w.existingClaimTemplateName()
	w.Pods = w.listPods(pods.Items)

	if w.AgentSecret, err = r.agentSecret(ctx, set); err != nil {
		return nil, err
	}
	if w.External, err = r.externalAddresses(ctx, w); err != nil {
		return nil, err
	}
	w.TLSAccess, err = r.tlsAccess(ctx, w)
	return w, err
}

// existingClaimTemplateName goes by the StatefulSet, or else by the claims that one has left. Any other name would bind
// new, empty volumes.
func (w *Workload) existingClaimTemplateName() string {
	if w.Live != nil {
		data, _ := w.LiveClaimTemplates()
		return cmp.Or(data, w.ClaimTemplateName)
	}
	name := w.ClaimTemplateName
	if len(w.ClaimsOf(w.DataClaimTemplate())) > 0 {
		return name
	}
	for i := range w.Claims {
		template, isOfFirstPod := strings.CutSuffix(w.Claims[i].Name, "-"+v1beta2.PodName(w.Name, 0))
		if isOfFirstPod && template != v1beta2.VolumeNodeConf && wasMadeFor(&w.Claims[i], w.Owner) {
			name = template
		}
	}
	return name
}

func (w *Workload) listPods(existing []corev1.Pod) (pods []Pod) {
	expected := min(w.Replicas, v1beta2.MaxClusterFollowers) // A stored spec may be past every limit.
	if w.Live != nil {
		expected = max(expected, *w.Live.Spec.Replicas)
	}
	byOrdinal, end := map[int32]*corev1.Pod{}, expected
	for i := range existing {
		if ordinal, ok := ordinalOf(existing[i].Name, w.Name); ok {
			byOrdinal[ordinal], end = &existing[i], max(end, ordinal+1)
		}
	}
	claims := map[string]*corev1.PersistentVolumeClaim{}
	for i := range w.Claims {
		claims[w.Claims[i].Name] = &w.Claims[i]
	}
	for ordinal := range end {
		if ordinal < expected || byOrdinal[ordinal] != nil {
			name := v1beta2.PodName(w.Name, ordinal)
			claim := claims[w.DataClaimTemplate()+"-"+name]
			pod := Pod{Workload: w, Ordinal: ordinal, Name: name, Object: byOrdinal[ordinal], Claim: claim}
			pod.isVolumeless = pod.Exists() && !w.HasDataVolume(&pod.Object.Spec)
			pods = append(pods, pod)
		}
	}
	return pods
}

func ordinalOf(name, prefix string) (int32, bool) {
	digits, found := strings.CutPrefix(name, prefix+"-")
	ordinal, err := strconv.ParseUint(digits, 10, 15)
	return int32(ordinal), found && err == nil
}

// AtLiveSize returns a copy with the size, port and storage of the StatefulSet in place of the spec's.
func (w *Workload) AtLiveSize() *Workload {
	resized := *w
	resized.Replicas, resized.Port, resized.Pods = 0, w.LivePort(), nil
	if w.Live != nil {
		data, _ := w.LiveClaimTemplates()
		resized.Replicas, resized.Durable = *w.Live.Spec.Replicas, data != ""
	}
	for _, pod := range w.Pods {
		if pod.Exists() || pod.Ordinal < resized.Replicas {
			pod.Workload = &resized
			resized.Pods = append(resized.Pods, pod)
		}
	}
	return &resized
}

// IsStarted reports whether there are pods with credentials to look after, or will be.
func (w *Workload) IsStarted() bool { return w.Current != nil && len(w.Pods) > 0 }

// HasPod reports whether one of the pods passes the test.
func (w *Workload) HasPod(test func(Pod) bool) bool { return slices.ContainsFunc(w.Pods, test) }

// HasAgentlessTemplate reports whether the StatefulSet is still the one that the Opstree operator made.
func (w *Workload) HasAgentlessTemplate() bool {
	return w.Live != nil && !k8sutils.HasAgent(&w.Live.Spec.Template.ObjectMeta)
}

// LiveClaimTemplates returns the name of the StatefulSet's data claim template, or "", and whether it has one for
// nodes.conf. The StatefulSet must exist.
func (w *Workload) LiveClaimTemplates() (data string, hasNodeConf bool) {
	for _, template := range w.Live.Spec.VolumeClaimTemplates {
		if template.Name == v1beta2.VolumeNodeConf {
			hasNodeConf = true
		} else {
			data = template.Name
		}
	}
	return data, hasNodeConf
}

// LivePort returns the port that the running servers listen on. Only a Cluster's can differ from the spec's.
func (w *Workload) LivePort() int32 {
	if w.Live == nil || !w.IsCluster() {
		return w.Port
	}
	for _, variable := range w.Live.Spec.Template.Spec.Containers[0].Env {
		if port, err := strconv.ParseUint(variable.Value, 10, 16); variable.Name == "REDIS_PORT" && err == nil {
			return int32(port)
		}
	}
	return w.Port
}

// LiveSize returns the size of the StatefulSet. While that is being made again it goes by the pods, since a smaller
// size would delete them unasked.
func (w *Workload) LiveSize() (size int32) {
	if w.Live != nil {
		return *w.Live.Spec.Replicas
	}
	for _, pod := range w.Pods {
		if pod.Exists() && !pod.IsTerminating() {
			size = pod.Ordinal + 1
		}
	}
	return size
}

// ClaimsOf returns the claims made from a template, with those left by a scale-in and without those being deleted.
func (w *Workload) ClaimsOf(template string) []*corev1.PersistentVolumeClaim {
	var claims []*corev1.PersistentVolumeClaim
	for i := range w.Claims {
		if _, ok := ordinalOf(w.Claims[i].Name, template+"-"+w.Name); ok && w.Claims[i].DeletionTimestamp == nil {
			claims = append(claims, &w.Claims[i])
		}
	}
	return claims
}

// HasUnmountedClaims reports whether there are data claims that no pod mounts.
func (w *Workload) HasUnmountedClaims() bool {
	mounted := 0
	for _, pod := range w.Pods {
		if pod.Claim != nil {
			mounted++
		}
	}
	return len(w.ClaimsOf(w.DataClaimTemplate())) > mounted
}

// ScaleStatus counts the pods.
func (w *Workload) ScaleStatus() v1beta2.ScaleStatus {
	scale := v1beta2.ScaleStatus{Selector: labels.SelectorFromSet(w.Selector()).String()}
	for _, pod := range w.Pods {
		if pod.Exists() {
			scale.Replicas++
		}
		if pod.IsReady() {
			scale.ReadyReplicas++
		}
	}
	return scale
}
