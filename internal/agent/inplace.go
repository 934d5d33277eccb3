package agent

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strconv"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// errRestoring ends a run of the server, so that the next begins with restorer.holdServer.
var errRestoring = fmt.Errorf("%w after a restore", errStartAgain)

var errOtherRestore = errors.New("the pod is busy with another restore")

// restorer is the pod's part in a restore in place. Each phase is stored on the volume before it is reported, so that a pod
// which restarts keeps its word. This file has the calls, and inplaceswitch.go what happens to the server.
type restorer struct {
	env        *environment
	status     *statusStore
	settings   *settingsStore
	server     *localServer
	dryRunner  *dryRunner
	suspender  *suspender
	interrupts interrupts

	// receiving is held for as long as data arrives.
	receiving sync.Mutex

	mutex sync.Mutex
	file  datadir.RestoreFile
	// isLoaded is false until the volume is this agent's.
	isLoaded bool
}

func (r *restorer) dir() datadir.Dir { return datadir.Dir{Path: r.env.DataDir} }

func (r *restorer) read() datadir.RestoreFile {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return r.file
}

// load reads the file, once. One that cannot be read is an error, as it may say that the data here has been replaced.
func (r *restorer) load() (err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.isLoaded {
		return nil
	}
	if r.file, err = r.dir().ReadRestore(); err != nil {
		return fmt.Errorf("reading the record of restores: %w", err)
	}
	r.isLoaded = true
	switch r.file.Phase {
	case agentapi.RestoreVerifying:
		r.endLocked(r.file.Attempt, "its container ended while it loaded the data, as happens when that exceeds the memory limit")
	case "":
		_ = os.RemoveAll(r.dir().RestoreFolder()) // A download may have been cut short.
	}
	r.publishLocked()
	return nil
}

func (r *restorer) publishLocked() {
	r.status.update(func(s *snapshot) {
		s.Restore = r.file.RestoreStatus
		s.Restore.IsKnown = true
	})
}

// change stores and reports what edit makes of the file, unless that fails.
func (r *restorer) change(edit func(*datadir.RestoreFile) error) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if !r.isLoaded {
		return errors.New("the pod is starting")
	}
	next := r.file
	if err := edit(&next); err != nil {
		return err
	}
	if err := r.dir().WriteRestore(next); err != nil {
		return err
	}
	r.file = next
	r.publishLocked()
	return nil
}

// advance moves an attempt on from one phase to another. It fails if the attempt has been discarded meanwhile.
func (r *restorer) advance(attempt agentapi.RestoreAttempt, from, to agentapi.RestorePhase) error {
	return r.change(func(file *datadir.RestoreFile) error {
		if file.Attempt != attempt || (file.Phase != from && file.Phase != to) {
			return fmt.Errorf("the restore is not %s", from)
		}
		file.Phase = to
		return nil
	})
}

// giveUp fails an attempt, unless that is over.
func (r *restorer) giveUp(attempt agentapi.RestoreAttempt, cause error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file.Attempt == attempt {
		r.endLocked(attempt, cause.Error())
	}
}

// endLocked drops the download, and so lets the server run with its old data. With a problem, it reports a failure. It works
// on a full disk too: a pod that then restarts in an earlier phase is told to discard again.
func (r *restorer) endLocked(attempt agentapi.RestoreAttempt, problem string) {
	r.file = datadir.RestoreFile{RestoreStatus: agentapi.RestoreStatus{Committed: r.file.Committed}}
	if problem != "" {
		r.env.log.Error("Giving up the restore", "reason", problem)
		r.file.Attempt, r.file.Phase, r.file.Problem = attempt, agentapi.RestoreFailed, problem
	}
	if err := errors.Join(os.RemoveAll(r.dir().RestoreFolder()), r.dir().WriteRestore(r.file)); err != nil {
		r.env.log.Error("Cannot tidy up after the restore", "error", err)
	}
	r.publishLocked()
}

// hasBegunSwitch reports whether a phase lies between the operator's call to prepare and the end.
func hasBegunSwitch(phase agentapi.RestorePhase) bool {
	return phase != "" && phase != agentapi.RestoreDownloaded && phase != agentapi.RestoreFailed
}

// receive answers PathRestoreData. The server goes on serving meanwhile.
func (r *restorer) receive(w http.ResponseWriter, request *http.Request) {
	if err := r.download(request); err != nil {
		http.Error(w, err.Error(), http.StatusConflict)
	}
}

func (r *restorer) download(request *http.Request) error {
	if !r.receiving.TryLock() {
		return errOtherRestore
	}
	defer r.receiving.Unlock()
	body := bufio.NewReader(request.Body)
	var shard agentapi.RestoreShard
	if line, err := body.ReadBytes('\n'); err != nil || json.Unmarshal(line, &shard) != nil || shard.Pod != r.env.Name {
		return errors.New("the data is not meant for " + r.env.Name)
	}
	err := r.change(func(file *datadir.RestoreFile) error {
		if hasBegunSwitch(file.Phase) {
			return errOtherRestore
		}
		*file = datadir.RestoreFile{RestoreStatus: agentapi.RestoreStatus{Committed: file.Committed}}
		return nil
	})
	if err != nil {
		return err
	}

	if err := r.store(shard, body, request.Trailer); err != nil {
		return err
	}
	return r.change(func(file *datadir.RestoreFile) error {
		if file.Phase != "" {
			return errOtherRestore
		}
		file.Attempt, file.Phase, file.Shard = shard.Attempt, agentapi.RestoreDownloaded, &shard
		return nil
	})
}

// store writes a shard to the volume. It reports a failure in the status too, if another try would meet the same.
func (r *restorer) store(shard agentapi.RestoreShard, data *bufio.Reader, trailer http.Header) error {
	info := r.status.read().info
	var refusal error
	switch {
	case !r.env.release().CanRead(shard.Engine):
		refusal = fmt.Errorf("%s cannot read data written by %s", r.env.release(), shard.Engine)
	case exceedsMaxMemory(shard.SnapshotBytes, info.MaxMemory):
		refusal = memoryError(shard.SnapshotBytes, info.MaxMemory)
	default:
		// The server must still be able to save its own data, and verifying writes the shard once more.
		reserve := info.DataMemory + shard.SnapshotBytes
		err := r.dir().Download(data, shard.SnapshotBytes, reserve, func() (int64, error) {
			return strconv.ParseInt(trailer.Get(agentapi.TrailerLength), 10, 64)
		})
		if _, lacksRoom := errors.AsType[datadir.NoRoomError](err); !lacksRoom {
			if err != nil {
				_ = os.RemoveAll(r.dir().RestoreFolder())
			}
			return err
		}
		refusal = err
	}
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file.Phase == "" {
		r.endLocked(shard.Attempt, refusal.Error())
	}
	return refusal
}

// exceedsMaxMemory allows a tenth more, since a full cache does not load into exactly the memory that it had.
func exceedsMaxMemory(size, maxMemory int64) bool {
	return maxMemory > 0 && size > maxMemory+maxMemory/10
}

func memoryError(size, maxMemory int64) error {
	return fmt.Errorf("the data needs at least %s of memory, and maxmemory is %s: raise it, or the memory limit",
		humanize.IBytes(uint64(size)), humanize.IBytes(uint64(maxMemory)))
}

// prepare answers PathRestorePrepare.
func (r *restorer) prepare(_ context.Context, _ snapshot, request agentapi.Request) error {
	return r.change(func(file *datadir.RestoreFile) error {
		if file.Attempt != request.Restore {
			if hasBegunSwitch(file.Phase) {
				return errOtherRestore
			}
			if request.ExpectsShard {
				return errors.New("the download is gone")
			}
			*file = datadir.RestoreFile{RestoreStatus: agentapi.RestoreStatus{Attempt: request.Restore, Committed: file.Committed}}
		}
		if file.Phase == "" || file.Phase == agentapi.RestoreDownloaded {
			file.Phase = agentapi.RestoreStopping
		}
		if file.Phase == agentapi.RestoreStopping {
			r.interrupts.send(errRestoring) // Its receiver reads the phase, and so waits until that is stored.
		}
		return nil
	})
}

// commit answers PathRestoreCommit.
func (r *restorer) commit(_ context.Context, _ snapshot, request agentapi.Request) error {
	return r.advance(request.Restore, agentapi.RestorePrepared, agentapi.RestoreCommitting)
}

// discard answers PathRestoreDiscard.
func (r *restorer) discard(_ context.Context, _ snapshot, request agentapi.Request) error {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	if r.file.Phase == agentapi.RestoreCommitting {
		return errors.New("the restore is being committed")
	}
	if r.isLoaded && r.file.Attempt == request.Restore {
		r.env.log.Info("Discarding the restore")
		r.endLocked(request.Restore, "")
	}
	return nil
}
