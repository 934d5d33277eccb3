package controllers

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// A pod with old settings is touched a few times, in case its kubelet had not seen the new ones.
const refreshInterval, refreshAttempts = 3 * time.Second, 4

// awaitSettings holds back readiness until every agent runs on the stored settings and certificate.
func (p *pass) awaitSettings(ctx context.Context, servers []*server) error {
	var errs []error
	for _, s := range servers {
		s.set.taken = true
	}
	for _, s := range servers {
		w, status := s.set, s.status
		if status.Settings == "" || s.member.Leaving {
			continue
		}
		// A pod that is due for a restart may mount another TLS Secret.
		certified := status.Certificate == w.certificate || w.tlsProblem != nil || w.live != nil && k8sutils.Outdated(s.pod, &w.live.Spec.Template)
		current := status.Settings == w.storedHash && certified
		w.refused = w.refused || status.SettingsError != ""
		w.proven = w.proven || current && status.SettingsError == "" && status.State == agentapi.Up
		// A pod that is due for a restart may refuse what the new image takes.
		if status.SettingsError != "" && !s.member.Outdated {
			p.hinder(stalled(v1beta2.ReasonInvalidConfig, "%s (reported by %s)", status.SettingsError, s.name))
		}
		if current {
			continue
		}
		w.taken = false
		p.hinder(waiting(v1beta2.ReasonApplying, "Waiting for %s to apply the new settings", s.name))
		errs = append(errs, p.refresh(ctx, s))
	}
	return errors.Join(errs...)
}

// refresh touches a pod, which makes its kubelet mount the newest files now and not within a minute or two.
func (p *pass) refresh(ctx context.Context, s *server) error {
	wanted := s.set.storedHash + s.set.certificate
	last := strings.Fields(s.pod.Annotations[k8sutils.AnnotationRefresh])
	attempt := 1
	if len(last) == 3 && last[0] == wanted {
		made, _ := strconv.Atoi(last[1])
		at, _ := time.Parse(time.RFC3339, last[2])
		if made >= refreshAttempts {
			return nil
		}
		if attempt = made + 1; time.Since(at) < refreshInterval {
			p.dueIn(refreshInterval)
			return nil
		}
	}
	p.dueIn(refreshInterval)
	return p.patchPod(ctx, s.slot, func(pod *metav1.ObjectMeta) {
		metav1.SetMetaDataAnnotation(pod, k8sutils.AnnotationRefresh, fmt.Sprint(wanted, " ", attempt, " ", time.Now().UTC().Format(time.RFC3339)))
	})
}

// carryOver gives the wanted settings what must outlast a change: the last input that worked, and old passwords.
func (p *pass) carryOver(w *workload) {
	stored, wanted, now := w.stored, w.wanted, time.Now()
	if stored == nil {
		return
	}
	if wanted.Proven = stored.Proven; w.proven && (wanted.Config != stored.Config || wanted.Users.String() != stored.Users.String()) {
		wanted.Proven = new(stored.Input())
	}
	deadline, taken := now.Add(w.KubernetesConfig.RedisSecret.Overlap()).UTC(), w.taken || len(w.slots) == 0
	wanted.Retiring = nil
	for _, old := range stored.Retiring {
		if old.Until.After(deadline) { // The overlap has been shortened.
			old.Until = deadline
		}
		over := taken && !now.Before(old.Until)
		// A server that refuses the ACL with the password in it is still open.
		if wasOpen := len(old.Password) == 0; wasOpen && (!over || w.refused) || !wasOpen && !over && !bytes.Equal(old.Password, wanted.Password) {
			wanted.Retiring = append(wanted.Retiring, old)
		}
	}
	switch {
	case !w.Guarded(*wanted):
		wanted.Retiring = nil
	case !w.Guarded(*stored):
		wanted.Retiring = []agentapi.RetiredPassword{{Until: now.UTC()}}
	case len(stored.Password) > 0 && !bytes.Equal(stored.Password, wanted.Password):
		wanted.Retiring = append(wanted.Retiring, agentapi.RetiredPassword{Password: stored.Password, Until: deadline})
	}
	for _, old := range wanted.Retiring {
		p.dueIn(max(time.Until(old.Until), whileWorking))
	}
}
