package desired

import (
	"context"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/quorum"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// Progress is what healing has seen of one workload's pods. The zero value permits nothing.
type Progress struct {
	// MayShrink means that the pods beyond the spec's size can go.
	MayShrink bool
	// Acknowledged means that every agent which answered has taken in the current settings.
	Acknowledged bool
	// InEffect means that a server runs with all of the current settings, and Refused that one objects to them.
	InEffect, Refused bool
	// Agents holds the status that each pod's agent gave.
	Agents map[string]agentapi.Status
	// Quorum is the rule that healing has recorded for the gate, or zero.
	Quorum quorum.Rule
	// UsedMemory is the most that a server was seen to use.
	UsedMemory int64
}

// ProgressByWorkload holds Progress by the name of the workload.
type ProgressByWorkload map[string]Progress

func (p Progress) allHaveCurrent(w *inventory.Workload) bool {
	return p.Acknowledged || len(w.Pods) == 0
}

// Objects returns all that should exist, in the order in which to apply it:
//
//  1. Services and PodDisruptionBudgets, so that a Service stops being external before its pods lose their password.
//  2. Those of them that are optional, so that they take no place in a quota from the others.
//  3. Each StatefulSet, after the Secret that its pods mount. The Secret's copy comes between the two, so that a
//     StatefulSet that is refused does not leave the copy with retired credentials.
//  4. The copies of Secrets that are new, and the connection Secret, since those are optional too.
//
// A new instance has no pods to expose, so its optional objects wait until after step 3, and its pods start sooner.
func (s State) Objects(ctx context.Context, reader inventory.Reader, snapshot inventory.Snapshot, progress ProgressByWorkload, logins []agentapi.ManagedUser) ([]client.Object, status.Report, error) {
	budgets, err := reader.RivalBudgets(ctx, snapshot)
	if err != nil {
		return nil, status.Report{}, err
	}
	allSettings, report := s.finalSettings(snapshot, progress, logins, time.Now())

	var required, optional, workloads, newCopies []client.Object
	add := func(object client.Object) {
		if IsOptional(snapshot, object) {
			optional = append(optional, object)
		} else {
			required = append(required, object)
		}
	}
	for _, w := range snapshot.Workloads {
		settings, statefulSet := allSettings[w.Name], status.Clone(s[w.Name].StatefulSet)
		if !progress[w.Name].MayShrink {
			statefulSet.Spec.Replicas = new(max(w.Replicas, w.LiveSize()))
		}
		if w.Current != nil {
			workloads = append(workloads, w.Secret(settings), w.SecretCopy(settings), statefulSet)
		} else {
			workloads = append(workloads, w.Secret(settings), statefulSet)
			newCopies = append(newCopies, w.SecretCopy(settings))
		}

		running := w.PodSet
		running.Replicas = *statefulSet.Spec.Replicas // A pod that is to be removed keeps its Services until it goes.
		for _, service := range running.Services(settings) {
			add(service)
		}
		for _, budget := range w.PodDisruptionBudgets(budgets) {
			add(budget)
		}
		if w.NetworkPolicy.IsEnabled() {
			add(w.IngressPolicy(settings, setsOf(snapshot.Related())))
		}
		if w.Hibernates() && allSaveOnExit(snapshot, progress) {
			statefulSet.Spec.Replicas = new(int32(0))
		}
	}
	connection, err := connectionSecret(ctx, reader, snapshot, allSettings, progress)
	hasRun := func(w *inventory.Workload) bool { return w.Live != nil || w.Current != nil }
	if !snapshot.HasWorkload(hasRun) {
		return slices.Concat(required, workloads, newCopies, optional, []client.Object{connection}), report, err
	}
	return slices.Concat(required, optional, workloads, newCopies, []client.Object{connection}), report, err
}

// allSaveOnExit reports whether every running server has taken in a config under which it keeps its data when it stops.
func allSaveOnExit(snapshot inventory.Snapshot, progress ProgressByWorkload) bool {
	return !slices.ContainsFunc(snapshot.DataWorkloads(), func(w *inventory.Workload) bool {
		hasCurrent := progress[w.Name].Acknowledged && !progress[w.Name].Refused
		saves := hasCurrent && w.Current != nil && k8sutils.SavesOnExit(*w.Current)
		return w.LiveSize() > 0 && !saves
	})
}

// IsOptional reports whether the instance can be Ready without one of its objects.
func IsOptional(snapshot inventory.Snapshot, object client.Object) bool {
	secret, isSecret := object.(*corev1.Secret)
	if isSecret && secret.Type == k8sutils.SecretTypeConnection {
		return true
	}
	return snapshot.HasWorkload(func(w *inventory.Workload) bool {
		return w.IsOptional(object) || isSecret && object.GetName() == k8sutils.SecretCopyName(w.Name)
	})
}

// finalSettings adds to each workload's settings what does not follow from the spec alone: the pods' real memory limits,
// and what must outlast a change. The report says when the next of those runs out.
func (s State) finalSettings(snapshot inventory.Snapshot, progress ProgressByWorkload, logins []agentapi.ManagedUser, now time.Time) (map[string]agentapi.Settings, status.Report) {
	all := map[string]agentapi.Settings{}
	var report status.Report
	for _, w := range snapshot.Workloads {
		settings, own := s[w.Name].Settings, progress[w.Name]
		followMemoryLimits(w, &settings, own)
		keepClosedByACLFile(w, &settings, own)
		if w.Current != nil {
			keepLastKnownGood(w, &settings, own)
			settings.Retiring = retiringPasswords(w, settings, own, now)
		}
		settings.ManagedUsers = loginsFor(w, logins)
		settings.Gate = gateSettings(w, own.Quorum)
		settings.CallsRequireTLS = !slices.ContainsFunc(snapshot.Related(), hasPlaintextAgents)
		noteRevocations(w, &settings, own, now)
		if w == snapshot.Main {
			settings.Bus = busSettings(snapshot, progress, now)
			rotateCredentials(snapshot, &settings, progress)
		} else {
			shareCredentials(all[snapshot.Main.Name], &settings)
		}
		all[w.Name] = settings

		for _, old := range settings.Retiring {
			report.RequeueIn(max(old.Until.Sub(now), status.WhileWorking))
		}
		if settings.Rotation.Stage != agentapi.Settled {
			report.RequeueIn(status.WhileNotReady)
		}
	}
	report.NotApplied(rotationHoldUp(snapshot))
	report.NotApplied(openBus(snapshot, progress))
	return all, report
}

func followMemoryLimits(w *inventory.Workload, wanted *agentapi.Settings, progress Progress) {
	pods := map[string]*corev1.Pod{}
	for _, pod := range w.Pods {
		pods[pod.Name] = pod.Object
	}
	w.FollowMemoryLimits(wanted, ptr.Deref(w.Current, agentapi.Settings{}), pods, progress.UsedMemory)
}

func setsOf(workloads []*inventory.Workload) (sets []k8sutils.PodSet) {
	for _, w := range workloads {
		sets = append(sets, w.PodSet)
	}
	return sets
}

// hasPlaintextAgents reports whether the workload has, or would make, a pod whose agent takes calls only without TLS.
func hasPlaintextAgents(w *inventory.Workload) bool {
	if w.Live != nil && k8sutils.HasPlaintextAgent(&w.Live.Spec.Template.ObjectMeta) {
		return true
	}
	return w.HasPod(func(pod inventory.Pod) bool {
		return pod.Exists() && k8sutils.HasPlaintextAgent(&pod.Object.ObjectMeta)
	})
}
