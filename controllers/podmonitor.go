package controllers

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/k8sutils"
)

// podMonitorRetry is how often a PodMonitor that is held up is tried again. Watching for its kind would need a
// cluster-scoped right.
const podMonitorRetry = 30 * time.Second

var errNoPodMonitorKind = errors.New("the cluster does not have that kind, and it will be created once the Prometheus operator's CRDs are installed")

// podMonitorSetback is a failed attempt to bring the PodMonitor to a fingerprint.
type podMonitorSetback struct {
	fingerprint string
	omission    string
	until       time.Time
}

// keepPodMonitor writes or deletes the PodMonitor when its block of the spec has changed, and otherwise does not look
// at it. No trouble with it makes an instance unready.
func (p *pass) keepPodMonitor(ctx context.Context) {
	w, status, setback := p.workloads[0], p.instance.Common(), &p.memory.podMonitor
	wanted := w.PodMonitorFingerprint()
	if wanted == status.PodMonitor || w.live == nil {
		return
	}
	if wanted != setback.fingerprint || !time.Now().Before(setback.until) {
		err := p.syncPodMonitor(ctx, w)
		if err == nil {
			status.PodMonitor, *setback = wanted, podMonitorSetback{}
			return
		}
		omission := fmt.Sprintf("PodMonitor %s does not follow spec.redisExporter.podMonitor: %v.", w.PodMonitorRef().Name, err)
		*setback = podMonitorSetback{fingerprint: wanted, omission: omission, until: time.Now().Add(podMonitorRetry)}
	}
	p.omit(setback.omission)
	p.dueIn(max(afterAction, time.Until(setback.until)))
}

func (p *pass) syncPodMonitor(ctx context.Context, w *workload) error {
	wanted := w.RedisExporter.Monitored()
	if err := p.findPodMonitorKind(ctx); errors.Is(err, errNoPodMonitorKind) && !wanted {
		return nil
	} else if err != nil {
		return err
	}
	live := w.PodMonitorRef()
	err := p.uncached.Get(ctx, client.ObjectKeyFromObject(live), live)
	if client.IgnoreNotFound(err) != nil {
		return err
	}
	switch exists, ours := err == nil, mayManage(live, p.instance); {
	case wanted && exists && !ours:
		return errors.New("it exists and was not made for this resource")
	case wanted:
		return w.ApplyPodMonitor(ctx, p.client)
	case ours:
		return client.IgnoreNotFound(p.client.Delete(ctx, w.PodMonitorRef(), client.Preconditions{UID: &live.UID}))
	default:
		return nil
	}
}

func (p *pass) findPodMonitorKind(ctx context.Context) error {
	kind := k8sutils.PodMonitorKind
	served, err := p.discovery.ServerResourcesForGroupVersionWithContext(ctx, kind.GroupVersion().String())
	if apierrors.IsNotFound(err) || err == nil && !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == kind.Kind }) {
		return errNoPodMonitorKind
	}
	return err
}
