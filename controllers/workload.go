package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// workload is a pod set together with what exists of it.
type workload struct {
	k8sutils.PodSet
	// live is nil until the StatefulSet exists.
	live   *appsv1.StatefulSet
	slots  []slot
	claims []corev1.PersistentVolumeClaim

	// stored are the settings that the pods mount, or nil before they are first written.
	stored     *agentapi.Settings
	storedHash string
	// taken means every agent that answered has taken in the stored settings, and proven that a server runs with them.
	// refused means that one objects to them.
	taken, proven, refused bool
	tlsAccess
	// envPassword is the value that spec.env gives to REDIS_PASSWORD. It is read only for bare pods.
	envPassword string

	// wanted and desired follow from the spec. They are nil while it is blocked.
	wanted  *agentapi.Settings
	desired *appsv1.StatefulSet
	// mayShrink means that surplus pods can go.
	mayShrink bool
}

func (p *pass) load(ctx context.Context, set k8sutils.PodSet) (*workload, error) {
	w := &workload{PodSet: set}
	live := &appsv1.StatefulSet{}
	if err := p.client.Get(ctx, p.keyOf(set.Name), live); client.IgnoreNotFound(err) != nil {
		return nil, err
	}
	if metav1.IsControlledBy(live, set.Owner) {
		w.live = live
	}
	pods, claims, selector := &corev1.PodList{}, &corev1.PersistentVolumeClaimList{}, set.Selector()
	for _, list := range []client.ObjectList{pods, claims} {
		err := p.client.List(ctx, list, client.InNamespace(p.key.Namespace), client.MatchingLabels(selector), client.MatchingFields{indexApp: selector[v1beta2.LabelApp]})
		if err != nil {
			return nil, err
		}
	}
	w.claims = claims.Items
	w.keepClaimTemplateName()
	w.fillSlots(pods.Items)
	if err := errors.Join(p.loadSettings(ctx, w), p.loadEnvPassword(ctx, w)); err != nil {
		return nil, err
	}
	return w, p.loadTLS(ctx, w)
}

// claimTemplatesOf returns the name of a StatefulSet's data claim template, or "", and whether it has one for nodes.conf.
func claimTemplatesOf(live *appsv1.StatefulSet) (data string, nodeConf bool) {
	for _, template := range live.Spec.VolumeClaimTemplates {
		if template.Name == v1beta2.VolumeNodeConf {
			nodeConf = true
		} else {
			data = template.Name
		}
	}
	return data, nodeConf
}

// keepClaimTemplateName goes by the StatefulSet or else by the claims that it left. Another name would bind new, empty volumes.
func (w *workload) keepClaimTemplateName() {
	if w.live != nil {
		data, _ := claimTemplatesOf(w.live)
		w.ClaimTemplateName = cmp.Or(data, w.ClaimTemplateName)
		return
	}
	if len(w.claimsOf(w.DataClaimTemplate())) > 0 {
		return
	}
	for _, claim := range w.claims {
		template, found := strings.CutSuffix(claim.Name, "-"+v1beta2.PodName(w.Name, 0))
		if found && template != v1beta2.VolumeNodeConf && claim.Annotations[v1beta2.AnnotationInstance] == w.Owner.GetName() {
			w.ClaimTemplateName = template
		}
	}
}

// livePort returns the port that the running servers listen on.
func (w *workload) livePort() int32 {
	if w.live != nil && w.IsCluster() {
		for _, variable := range w.live.Spec.Template.Spec.Containers[0].Env {
			if port, err := strconv.ParseUint(variable.Value, 10, 16); variable.Name == "REDIS_PORT" && err == nil {
				return int32(port)
			}
		}
	}
	return w.Port
}

// liveSize goes by the pods while the StatefulSet is being made again. A smaller one would delete them unasked.
func (w *workload) liveSize() (size int32) {
	if w.live != nil {
		return *w.live.Spec.Replicas
	}
	for _, s := range w.slots {
		if s.pod != nil && s.pod.DeletionTimestamp == nil {
			size = s.ordinal + 1
		}
	}
	return size
}

// fillSlots makes a slot for each pod that exists or should.
func (w *workload) fillSlots(pods []corev1.Pod) {
	byOrdinal := map[int32]*corev1.Pod{}
	expected := min(w.Replicas, v1beta2.MaxClusterFollowers) // A stored spec may be past every limit.
	if w.live != nil {
		expected = max(expected, *w.live.Spec.Replicas)
	}
	end := expected
	for i := range pods {
		if ordinal, ok := ordinalOf(pods[i].Name, w.Name); ok {
			byOrdinal[ordinal], end = &pods[i], max(end, ordinal+1)
		}
	}
	claims := map[string]*corev1.PersistentVolumeClaim{}
	for i := range w.claims {
		claims[w.claims[i].Name] = &w.claims[i]
	}
	for ordinal := range end {
		if name := v1beta2.PodName(w.Name, ordinal); ordinal < expected || byOrdinal[ordinal] != nil {
			w.slots = append(w.slots, slot{set: w, ordinal: ordinal, name: name, pod: byOrdinal[ordinal], claim: claims[w.DataClaimTemplate()+"-"+name]})
		}
	}
}

func ordinalOf(name, prefix string) (int32, bool) {
	digits, found := strings.CutPrefix(name, prefix+"-")
	ordinal, err := strconv.ParseUint(digits, 10, 15)
	return int32(ordinal), found && err == nil
}

// keepAsItIs makes a blocked spec's size and storage those of the live StatefulSet.
func (w *workload) keepAsItIs() {
	w.wanted, w.desired = nil, nil
	w.keepSize()
}

func (w *workload) keepSize() {
	w.Replicas, w.Port = 0, w.livePort()
	if w.live != nil {
		data, _ := claimTemplatesOf(w.live)
		w.Replicas, w.Durable = *w.live.Spec.Replicas, data != ""
	}
	var slots []slot
	for _, s := range w.slots {
		if s.pod != nil || s.ordinal < w.Replicas {
			slots = append(slots, s)
		}
	}
	w.slots = slots
}

func (p *pass) loadSettings(ctx context.Context, w *workload) error {
	secret, err := p.secret(ctx, v1beta2.AgentSecretName(w.Name))
	if secret != nil && mayManage(secret, w.Owner) {
		w.takeSettings(secret)
	}
	return err
}

// takeSettings ignores settings that cannot be read, so that they are written anew.
func (w *workload) takeSettings(secret *corev1.Secret) {
	if settings, hash, err := k8sutils.ReadSettings(secret); err == nil {
		w.stored, w.storedHash = &settings, hash
	}
}

// loadWatchers finds the RedisSentinels that monitor a replication. Its pass directs them too, so that one decision
// covers servers and Sentinels alike.
func (p *pass) loadWatchers(ctx context.Context) error {
	if p.key.kind != kindReplication {
		return nil
	}
	list := &v1beta2.RedisSentinelList{}
	err := p.client.List(ctx, list, client.InNamespace(p.key.Namespace), client.MatchingFields{indexReferences: reference(kindReplication, p.key.Name)})
	if err != nil {
		return err
	}
	for i := range list.Items {
		sentinel := &list.Items[i]
		sentinel.Default()
		w, err := p.load(ctx, k8sutils.Describe(sentinel, p.platform)[0])
		if err != nil {
			return fmt.Errorf("reading RedisSentinel %s: %w", sentinel.Name, err)
		}
		if w.keepAsItIs(); w.stored != nil && w.stored.Group != nil {
			p.watchers = append(p.watchers, w)
		}
	}
	return nil
}

func (p *pass) probes() []probe {
	var probes []probe
	for _, w := range p.workloads {
		var also instanceKey
		if w.Watch != nil && !w.Embedded {
			also = instanceKey{kindReplication, p.keyOf(w.Watch.Replication)}
		}
		for _, s := range w.slots {
			if w.stored != nil && s.ip() != "" && !s.bare() {
				probes = append(probes, probe{agent: s.agent(), also: also})
			}
		}
	}
	return probes
}
