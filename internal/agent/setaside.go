package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// How often the set-aside folders are checked against the volume's free space, while there are some and while not.
const (
	asideCheckInterval   = time.Second
	noAsideCheckInterval = 10 * time.Second
)

// setAsideError ends a run of the server. Run then sets its files aside, and starts it with no data.
type setAsideError struct {
	// lostBytes is at most how many bytes of writes only this copy has.
	lostBytes int64
}

func (setAsideError) Error() string { return "setting the data aside" }

// asideManager moves data into set-aside folders, bounds their number and size, and reports them in the status.
type asideManager struct {
	env        *environment
	status     *statusStore
	settings   *settingsStore
	server     *localServer
	interrupts interrupts
}

// handleRequest answers the operator's request to set the data aside.
func (m *asideManager) handleRequest(ctx context.Context, current snapshot, request agentapi.Request) error {
	isNeeded := current.State == agentapi.Unreadable || m.env.isCluster() || request.LostBytes > 0
	if !isNeeded {
		return errors.New("the data is readable")
	}
	return m.restartWithoutData(ctx, current, request.LostBytes)
}

// restartWithoutData stops the server, so that its files are set aside. Writes that are only in memory are saved first.
func (m *asideManager) restartWithoutData(ctx context.Context, current snapshot, lostBytes int64) error {
	isOnlyInMemory := current.State == agentapi.Up && !current.info.AOF
	if lostBytes > 0 && isOnlyInMemory {
		// With any save point, the server writes a snapshot as it stops, and does not stop if that fails.
		err := m.server.set(ctx, "save", "3600 1")
		if err != nil {
			return err
		}
	}
	m.interrupts.send(setAsideError{lostBytes: lostBytes})
	return nil
}

// moveDataAndIdentity is moveData, and on a Cluster node also sets nodes.conf aside, so that it starts as a new node.
func (m *asideManager) moveDataAndIdentity(lostBytes int64) error {
	if err := m.moveData(lostBytes); err != nil {
		return err
	}
	if m.env.isCluster() {
		return setNodeFileAside(m.env.nodeFilePath())
	}
	return nil
}

// moveData sets aside the files of a server that is not running.
func (m *asideManager) moveData(lostBytes int64) error {
	folder, err := m.settings.dataDir().SetAllAside(lostBytes)
	if err != nil {
		return err
	}
	m.logSetAside(folder, lostBytes)
	return nil
}

// rescue writes the files of an overwritten copy into a set-aside folder, and closes them. If there are no files, or the
// volume has no room, the folder only records the loss.
func (m *asideManager) rescue(files datadir.OpenFiles, lostBytes int64) {
	defer files.Close()
	folder, err := m.settings.dataDir().NewAsideFolder()
	if err != nil {
		m.env.log.Error("Cannot set aside the copy that a full sync has replaced", "error", err)
		return
	}
	if err := errors.Join(files.CopyInto(folder), datadir.WriteAsideNote(folder, lostBytes)); err != nil {
		m.env.log.Error("Cannot set aside the copy that a full sync has replaced", "error", err)
	} else {
		m.logSetAside(folder, lostBytes)
	}
	m.trimAndPublish()
}

func (m *asideManager) logSetAside(folder string, lostBytes int64) {
	m.env.log.Info("Set the data aside", "folder", folder, "bytesThatThePrimaryMayLack", lostBytes)
}

// trimAndPublish keeps the set-aside folders within their bounds and reports those that are left.
func (m *asideManager) trimAndPublish() {
	dir := m.settings.dataDir()
	deleted, err := dir.TrimAsideFolders(datadir.FreeSpace)
	if len(deleted) > 0 || err != nil {
		m.env.log.Error("Deleting set-aside data, to keep room on the volume", "deleted", deleted, "error", err)
	}
	copies := dir.AsideCopies()
	if !slices.Equal(copies, m.status.read().SetAside) {
		m.status.update(func(s *snapshot) { s.SetAside = copies })
	}
}

// run checks the folders until ctx ends.
func (m *asideManager) run(ctx context.Context) {
	for {
		m.trimAndPublish()
		pause := asideCheckInterval
		if len(m.settings.dataDir().AsideFolders()) == 0 {
			pause = noAsideCheckInterval
		}
		if !awaitTick(ctx, pause) {
			return
		}
	}
}
