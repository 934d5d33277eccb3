package agent

import (
	"context"
	"log/slog"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
)

// How often progress within one timeline is written. Any other change is written at once.
const (
	progressWriteInterval = 10 * time.Second
	// onlyCopyWriteInterval is for a primary whose replicas all lag. After a crash, its file must prove that it has more.
	onlyCopyWriteInterval = 500 * time.Millisecond
)

// historyWriter keeps the history file current. It writes in the background, so that a slow disk does not delay the
// poll and make the server look frozen.
type historyWriter struct {
	log      *slog.Logger
	settings *settingsStore
	// pending holds the latest content until it is written.
	pending chan datadir.HistoryFile
	// queued and queuedAt describe the last attempt, even a failed one, so that a full disk is not tried on every poll.
	queued   datadir.HistoryFile
	queuedAt time.Time
}

func newHistoryWriter(log *slog.Logger, settings *settingsStore) *historyWriter {
	return &historyWriter{log: log, settings: settings, pending: make(chan datadir.HistoryFile, 1)}
}

// offer queues the content if a write is due. It never blocks, and only the poller may call it.
func (w *historyWriter) offer(next datadir.HistoryFile, isOnlyCopy bool) {
	if !w.isDue(next, isOnlyCopy) {
		return
	}
	w.queued = next
	w.queuedAt = time.Now()
	select {
	case <-w.pending: // Older content that has not been written yet is dropped.
	default:
	}
	w.pending <- next
}

func (w *historyWriter) isDue(next datadir.HistoryFile, isOnlyCopy bool) bool {
	last := w.queued
	timelineChanged := next.Copy.Timelines.Head() != last.Copy.Timelines.Head()
	roleChanged := next.WasPrimary != last.WasPrimary || next.HadPeers != last.HadPeers
	storageChanged := next.AOF != last.AOF || next.AOFBaseSize != last.AOFBaseSize || next.Engine != last.Engine
	if timelineChanged || roleChanged || storageChanged {
		return true
	}
	progressed := next.Copy.Offset != last.Copy.Offset || next.Copy.Keys != last.Copy.Keys
	interval := progressWriteInterval
	if isOnlyCopy {
		interval = onlyCopyWriteInterval
	}
	return progressed && time.Since(w.queuedAt) > interval
}

// run writes what is queued, until ctx ends.
func (w *historyWriter) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case file := <-w.pending:
			w.write(file)
		}
	}
}

func (w *historyWriter) write(file datadir.HistoryFile) {
	if err := w.settings.dataDir().WriteHistory(file); err != nil {
		w.log.Error("Cannot write the history file", "error", err)
	}
}
