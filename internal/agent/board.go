package agent

import (
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// view is everything that the agent knows about its server.
type view struct {
	agentapi.Status
	info  redis.Info
	ready bool
	// started means there is a process to ask, or was.
	started bool
	// sentinelView sums up what a Sentinel believes.
	sentinelView string

	// demoted is when the server last ceased to be primary, or to stand in line for it.
	demoted        time.Time
	parkedSince    time.Time
	lastProgress   time.Time
	handoverFailed time.Time
}

// handoverRest keeps a handover that keeps failing from pausing writes again and again.
const handoverRest = 10 * time.Second

// headline holds what the operator acts on. Offsets and key counts, which change all the time, are left out.
func (v *view) headline() string {
	return fmt.Sprintln(v.State, v.IsPrimary, v.ReplID, v.info.Follows, v.info.LinkUp, v.info.Priority, v.info.Acking(),
		v.Copy.Lineage.Head().Writer, v.PrimarySilent, v.Stopping, v.HandingOver, v.Successor, v.HandoverError, v.Settings,
		v.SettingsError, v.sentinelView, v.RestartFor, v.Certificate, v.SourceError, v.Process, v.InSync, v.ViewDigest,
		v.Node.HasOpenSlots(), v.demoted)
}

// board shares the view between the agent's goroutines and wakes those that wait for a change.
type board struct {
	mutex   sync.Mutex
	view    view
	changed chan struct{}
}

func newBoard(pod string) *board {
	return &board{view: view{Status: agentapi.Status{Pod: pod, State: agentapi.Loading, Version: 1}}, changed: make(chan struct{})}
}

// reset starts the view of a new life of the server.
func (b *board) reset(release engine.Engine) {
	b.update(func(v *view) {
		*v = view{Status: agentapi.Status{Pod: v.Pod, State: agentapi.Loading, Engine: release, Process: rand.Text(), Version: v.Version}}
	})
}

func (b *board) update(change func(*view)) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	before := b.view.headline()
	change(&b.view)
	if time.Since(b.view.handoverFailed) > handoverRest {
		b.view.HandoverError = ""
	}
	if b.view.headline() != before {
		b.view.Version++
		close(b.changed)
		b.changed = make(chan struct{})
	}
}

func (b *board) read() view {
	v, _ := b.watch()
	return v
}

// watch returns the view and a channel that is closed when its version next changes.
func (b *board) watch() (view, <-chan struct{}) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	v := b.view
	if !v.parkedSince.IsZero() {
		v.ParkedFor = time.Since(v.parkedSince)
	}
	return v, b.changed
}
