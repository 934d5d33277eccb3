package lostnode

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/inventory"
	"github.com/redis-operator/redis-operator/internal/provision"
	"github.com/redis-operator/redis-operator/internal/status"
)

// Replacer replaces the lost pods of one instance.
type Replacer struct {
	Reader      inventory.Reader
	Provisioner provision.Provisioner
	Cache       *Cache
}

// Cache keeps what one reconcile of an instance has read and tried for the next. It only saves requests.
type Cache struct {
	// reaches is by the UID of the claim.
	reaches map[types.UID]reach
	// refusals says, by pod, why its volume could not be kept. They are all tried again at retryAt.
	refusals map[string]string
	retryAt  time.Time
}

// retryInterval is how soon a volume that could not be retained is tried again. RBAC and admission policies are not watched.
const retryInterval = 30 * time.Second

// NewCache returns an empty cache.
func NewCache() *Cache { return &Cache{reaches: map[types.UID]reach{}, refusals: map[string]string{}} }

func (c *Cache) expire(now time.Time) {
	maps.DeleteFunc(c.reaches, func(_ types.UID, r reach) bool { return now.Sub(r.readAt) > reachLifetime })
	if now.After(c.retryAt) {
		clear(c.refusals)
	}
}

// Obstacles says, for each of the pods whose nodes are away, why it must not be replaced now. The text completes "It is not
// replaced while", and is empty for a pod that may be.
type Obstacles func(away []string) map[string]string

// Step replaces at most one pod of the workloads, and reports on those that wait for a node. failover may be nil. It makes no
// request to the API server while every pod is on a Ready node.
func (r Replacer) Step(ctx context.Context, workloads []*inventory.Workload, failover *v1beta2.Failover, obstacles Obstacles) (status.Report, error) {
	s := situation{timeout: failover.LostNode(), now: time.Now(), refusals: r.Cache.refusals}
	if s.timeout <= 0 || !r.Reader.MayReadNodes {
		return turnedOff(failover), nil
	}
	r.Cache.expire(s.now)
	var away []string
	for _, w := range workloads {
		for _, pod := range w.Pods {
			a, isAbsent, err := r.inspect(ctx, pod)
			if err != nil {
				return status.Report{}, err
			}
			if isAbsent {
				s.absences, away = append(s.absences, a), append(away, pod.Name)
			}
		}
	}
	if len(away) > 0 {
		s.obstacles = obstacles(away)
	}

	next, report := s.decide()
	if next == nil {
		return report, nil
	}
	replaced, err := r.replace(ctx, next.pod, s.timeout)
	if refusal, isRefused := errors.AsType[*provision.RetainError](err); isRefused {
		r.Cache.refusals[next.pod.Name] = fmt.Sprintf("It is not replaced, and its PersistentVolumeClaims are left alone: %v. To replace it yourself, set "+
			"persistentVolumeReclaimPolicy: Retain on its volumes, delete its PersistentVolumeClaims, and delete the pod with --force.", refusal)
		r.Cache.retryAt = s.now.Add(retryInterval)
		_, report = s.decide()
		return report, nil
	}
	report.Merge(replaced)
	return report, err
}

// turnedOff reports on an instance whose pods are not replaced, because the user or the operator's RBAC says so.
func turnedOff(failover *v1beta2.Failover) (report status.Report) {
	report.ClearCondition(v1beta2.ConditionNodeLost)
	if isAskedFor := failover != nil && failover.LostNodeTimeout != nil && failover.LostNode() > 0; isAskedFor {
		report.NotApplied("failover.lostNodeTimeout has no effect, because the operator may not get, list and watch nodes.")
	}
	return report
}

// inspect reads what is needed to tell whether a pod waits for a node that is away.
func (r Replacer) inspect(ctx context.Context, pod inventory.Pod) (a absence, isAbsent bool, err error) {
	if !pod.Exists() || pod.Workload.Live == nil { // With no StatefulSet, nothing would make the pod again.
		return a, false, nil
	}
	if isRemoved := ptr.Deref(pod.Object.DeletionGracePeriodSeconds, 1) == 0; isRemoved {
		return a, false, nil // Only a finalizer keeps it.
	}
	node, err := r.Reader.Node(ctx, pod.NodeName())
	if err != nil {
		return a, false, err
	}
	if !node.IsAway() && !isUnschedulable(pod) {
		return a, false, nil
	}
	var volumes []volume
	if isNeededAgain := pod.Ordinal < pod.Workload.Replicas; isNeededAgain {
		if volumes, err = r.volumesOf(ctx, pod); err != nil {
			return a, false, err
		}
	}
	a, isAbsent = absenceOf(pod, node, volumes)
	return a, isAbsent, nil
}

// replace removes a pod and its stranded claims. It first checks against the API server what the caches have shown.
func (r Replacer) replace(ctx context.Context, pod inventory.Pod, timeout time.Duration) (report status.Report, err error) {
	clear(r.Cache.reaches)
	uncached := r
	uncached.Reader.Cached = r.Reader.Uncached
	a, isAbsent, err := uncached.inspect(ctx, pod)
	if err != nil || !isAbsent || time.Since(a.since) < timeout {
		return report, err
	}

	// Every volume is safe before the first claim goes, so that a refusal leaves the pod as it was.
	message := fmt.Sprintf("Replacing %s, which has waited for %s since %s", pod.Name, a.describeNodes(), a.since.UTC().Format(time.RFC3339))
	for _, v := range a.stranded {
		if err := r.Provisioner.RetainVolume(ctx, v.claim); err != nil {
			return report, err
		}
		message += fmt.Sprintf(". PersistentVolume %s is kept, with the data of PersistentVolumeClaim %s", v.claim.Spec.VolumeName, v.claim.Name)
	}
	// The claims go before the pod, or else the next pod would be made with them.
	for _, v := range a.stranded {
		if err := r.Provisioner.DeleteClaim(ctx, v.claim); err != nil {
			return report, err
		}
	}
	err = r.Provisioner.RemovePod(ctx, pod)
	if err == nil || len(a.stranded) > 0 {
		report.Warning(v1beta2.ReasonPodReplaced, message)
	}
	return report, err
}
