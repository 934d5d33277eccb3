// Package desired works out what the spec asks for: the agents' settings and the Kubernetes objects. It reads the Secrets
// and ConfigMaps that the spec names, and writes nothing.
//
// It does so in two stages. Resolve comes before healing, which needs to know the pod template. Objects comes after it,
// because old passwords and surplus pods may go only when the servers have been seen to be ready for that.
package desired

import (
	"cmp"
	"context"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/status"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// State is what the spec asks for, by the name of each workload. It is nil while the spec cannot be applied.
type State map[string]Workload

// Workload is what the spec asks of one StatefulSet.
type Workload struct {
	Settings    agentapi.Settings
	StatefulSet *appsv1.StatefulSet
}

// TemplateIsCurrent reports whether a pod of the workload that is deleted now would come back as the spec asks.
func (s State) TemplateIsCurrent(w *inventory.Workload) bool {
	wanted, isResolved := s[w.Name]
	if !isResolved || w.Live == nil || w.Live.DeletionTimestamp != nil {
		return false
	}
	revision := func(set *appsv1.StatefulSet) string {
		return set.Spec.Template.Annotations[k8sutils.AnnotationRevision]
	}
	isAsWanted := revision(w.Live) == revision(wanted.StatefulSet) && k8sutils.SameClaimTemplates(wanted.StatefulSet, w.Live)
	return isAsWanted && w.Live.Status.ObservedGeneration == w.Live.Generation
}

// PendingRollout returns a problem if pods of the workload are to be restarted as soon as its template is current, or nil.
// Healing does not see those pods as outdated yet, and would let the instance be Ready with the old spec.
func (s State) PendingRollout(w *inventory.Workload) *status.Problem {
	wanted, isResolved := s[w.Name]
	if !isResolved || s.TemplateIsCurrent(w) {
		return nil
	}
	isDue := func(pod inventory.Pod) bool {
		if !pod.Exists() || w.HeldBack(pod.Ordinal) {
			return false
		}
		return k8sutils.Outdated(pod.Object, &wanted.StatefulSet.Spec.Template) || len(pod.OutdatedClaims()) > 0
	}
	if !w.HasPod(isDue) {
		return nil
	}
	return status.Waiting(v1beta2.ReasonRollingOut, "Waiting for Kubernetes to take in the new template of StatefulSet %s", w.Name)
}

// resolver holds what Resolve works from, and the workloads that it has resolved so far.
type resolver struct {
	reader   inventory.Reader
	snapshot inventory.Snapshot
	state    State
}

// Resolve returns what the spec asks for. If the spec cannot be applied, the error is a *status.Problem that says why.
func Resolve(ctx context.Context, reader inventory.Reader, snapshot inventory.Snapshot) (State, status.Report, error) {
	report, problem := validate(snapshot)
	if problem = cmp.Or(problem, refuseSentinelsWithGate(snapshot)); problem != nil {
		return nil, report, problem
	}
	r := resolver{reader: reader, snapshot: snapshot, state: State{}}
	for _, w := range snapshot.Workloads {
		wanted, found, err := r.workload(ctx, w)
		report.Merge(found)
		if err != nil {
			return nil, report, err
		}
		r.state[w.Name] = wanted
	}
	return r.state, report, nil
}

func (r resolver) workload(ctx context.Context, w *inventory.Workload) (none Workload, report status.Report, err error) {
	if problem := cmp.Or(refuseChange(w), refuseChartDefault(w)); problem != nil {
		return none, report, problem
	}
	inputs, err := r.inputs(ctx, w)
	if err != nil {
		return none, report, err
	}
	settings, err := w.Settings(inputs)
	if err != nil {
		return none, report, status.Stalled(v1beta2.ReasonInvalidConfig, "%v", err)
	}
	if problem := secureLogins(w, &settings, inputs, r.monitoredServersRequireAuth(w)); problem != nil {
		return none, report, problem
	}

	if problem := refuseHibernation(w, settings); problem != nil {
		return none, report, problem
	}
	statefulSet := creatableSet(w).StatefulSet(settings)
	if report, err = r.addRestore(ctx, w, &statefulSet.Spec.Template); err != nil {
		return none, report, err
	}
	report.Merge(unappliedFields(w, settings))
	if keepLoginForOldPods(w, &settings) {
		report.NotApplied(w.Name + " keeps its previous password until the pods that would be open without it have been replaced.")
	}
	return Workload{Settings: settings, StatefulSet: statefulSet}, report, nil
}

// creatableSet returns the workload's PodSet. If a data volume is being added, and that would keep the StatefulSet from
// creating a missing pod, the volume is left out until the pod exists.
func creatableSet(w *inventory.Workload) k8sutils.PodSet {
	set := w.PodSet
	if w.HasPod(func(pod inventory.Pod) bool { return !pod.Exists() && pod.IsBehindVolumelessPod() }) {
		set.Durable = false
	}
	return set
}

// inputs reads everything that the spec refers to.
func (r resolver) inputs(ctx context.Context, w *inventory.Workload) (inputs k8sutils.Inputs, err error) {
	if strings.Contains(w.ConfigKey(), "/") {
		return inputs, status.Stalled(v1beta2.ReasonInvalidConfig, "spec.env: %s must name a file in %s by a plain value. Move the settings "+
			"into the ConfigMap of the additional config.", v1beta2.EnvExternalConfig, v1beta2.MountExternalConfig)
	}
	if problem := w.TLSAccess.Problem; problem != nil {
		return inputs, problem
	}
	if inputs.Password, err = ReadPassword(ctx, r.reader, w.KubernetesConfig.RedisSecret); err != nil {
		return inputs, err
	}
	if err := checkPasswordVariable(ctx, r.reader, w); err != nil {
		return inputs, err
	}
	if inputs.ACLFile, err = readACL(ctx, r.reader, w); err != nil {
		return inputs, err
	}
	if inputs.ConfigFiles, err = readConfigFiles(ctx, r.reader, w); err != nil {
		return inputs, err
	}
	if inputs.Source, inputs.NextSource, err = r.importSource(ctx, w); err != nil {
		return inputs, err
	}
	if inputs.NodePorts, err = readNodePorts(ctx, r.reader, w); err != nil {
		return inputs, err
	}
	inputs.Current, inputs.External = w.Current, w.External
	inputs.OldAgents = w.HasPod(func(pod inventory.Pod) bool { return w.HasOldAgent(pod.Object) })
	inputs.SomeLackVolume = w.HasPod(inventory.Pod.LacksVolume)
	inputs.SingleMember = len(r.snapshot.DataPods()) == 1
	inputs.ByHostname = r.usesHostnames(w)
	inputs.Credentials, err = r.credentials(ctx, w)
	return inputs, err
}

// usesHostnames reports whether the pods are known by their DNS names. Servers are only if all their Sentinels want that.
func (r resolver) usesHostnames(w *inventory.Workload) bool {
	sentinels := r.snapshot.Sentinels()
	if w.IsSentinel() || len(sentinels) == 0 {
		return w.Monitor.ByHostname()
	}
	return !slices.ContainsFunc(sentinels, func(s *inventory.Workload) bool { return !s.Monitor.ByHostname() })
}
