package agent

import (
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/history"
)

func TestProgressIsRecordedSoonerWhileNoReplicaHasIt(t *testing.T) {
	writer := &historyWriter{queuedAt: time.Now().Add(-time.Second)}
	progressed := datadir.HistoryFile{Copy: history.Copy{Offset: 1}}
	if !writer.isDue(progressed, true) || writer.isDue(progressed, false) {
		t.Error("after a second, only the only copy must be due")
	}
	if writer.isDue(datadir.HistoryFile{}, true) {
		t.Error("an idle server must not write")
	}
}
