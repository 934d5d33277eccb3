package controllers

import (
	"encoding/json"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// agentWith returns an agent whose status never changes.
func agentWith(t *testing.T, status agentapi.Status) watchedAgent {
	status.Version = 1
	agent := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("version") == "1" {
			<-r.Context().Done()
			return
		}
		_ = json.NewEncoder(w).Encode(status)
	}))
	t.Cleanup(agent.Close)
	address := agent.Listener.Addr().(*net.TCPAddr)
	server := redis.Address{Host: address.IP.String(), Port: address.Port - agentapi.Port(0)}
	return watchedAgent{client: agentapi.Client{Server: server, AllowsPlaintext: true}}
}

// The reconcile that such a change starts does not wait for the primary again, and so takes Ready away sooner.
func TestAStalledPrimaryIsSuspectedBeforeTheReconcile(t *testing.T) {
	for name, test := range map[string]struct {
		status      agentapi.Status
		isSuspected bool
	}{
		"a paused or busy primary":       {agentapi.Status{State: agentapi.Busy, IsPrimary: true}, true},
		"a suspended primary":            {agentapi.Status{State: agentapi.Suspended, IsPrimary: true}, true},
		"a replica that gets no answers": {agentapi.Status{State: agentapi.Up, PrimarySilent: true}, true},
		"a primary that answers":         {agentapi.Status{State: agentapi.Up, IsPrimary: true}, false},
		"a busy replica":                 {agentapi.Status{State: agentapi.Busy}, false},
	} {
		t.Run(name, func(t *testing.T) {
			instance := instanceKey{kind: v1beta2.KindRedisReplication}
			queue := priorityqueue.New[reconcile.Request]("")
			t.Cleanup(queue.ShutDown)
			watcher := newAgentWatcher()
			redistest.Must(t, watcher.source(instance.kind).Start(t.Context(), queue))

			watcher.watch(instance, []watchedAgent{agentWith(t, test.status)})
			redistest.Eventually(t, "a reconcile is due", func() error { return redistest.Expect(queue.Len() > 0, "none", nil) })
			if _, priority, _ := queue.GetWithPriority(); (priority == priorityFailover) != test.isSuspected {
				t.Errorf("the reconcile has priority %d", priority)
			}
			if got := watcher.suspectsPrimary(instance); got != test.isSuspected {
				t.Errorf("the primary is suspected: %t", got)
			}
		})
	}
}
