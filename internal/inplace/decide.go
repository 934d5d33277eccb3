package inplace

import (
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/status"
)

const (
	// silenceTimeout is how long a pod that does not answer may hold up a switch that can still be given up.
	silenceTimeout = 30 * time.Second
	// stopTimeout is how long a server may take to save its data and stop.
	stopTimeout = 15 * time.Minute
)

// Record is an instance's status.inPlaceRestore.
type Record = v1beta2.InPlaceRestoreStatus

// Begin returns the record for a RedisRestore whose data has been downloaded. before may be nil.
func Begin(before *Record, restore *v1beta2.RedisRestore, now time.Time) Record {
	attempt := AttemptOf(restore)
	record := Record{
		Name: restore.Name, UID: attempt.UID, ID: attempt.ID, Shards: restore.Status.Shards,
		Step: v1beta2.StepStopping, Since: metav1.NewTime(now),
	}
	if before != nil {
		record.Committed = before.Committed
	}
	return record
}

// WasCommitted reports whether the record, which may be nil, or any volume knows of a restore.
func WasCommitted(id string, record *Record, pods []Pod) bool {
	isOnVolume := slices.ContainsFunc(pods, func(p Pod) bool { return p.Status.Restore.HasCommitted(id) })
	return isOnVolume || record != nil && slices.Contains(record.Committed, id)
}

// Decide takes a switch that is under way one step further. It returns the record to store, and the calls to make after
// that. isWanted is false once the RedisRestore has been deleted.
func Decide(record Record, pods []Pod, isWanted bool, now time.Time) (Record, []Call) {
	if record.Step == v1beta2.StepSwitching {
		return finish(record, pods, now)
	}
	if WasCommitted(record.ID, nil, pods) { // The status was lost after the decision.
		return commit(record, now), nil
	}
	if record.Failure = failureOf(record, pods, isWanted, now); record.Failure != "" {
		return record, nil // Settle starts the servers again.
	}
	if len(namesOf(pods, isSilent)) > 0 {
		if record.SilentSince == nil {
			record.SilentSince = new(metav1.NewTime(now))
		}
		return record, nil
	}
	record.SilentSince = nil

	var calls []Call
	isPrepared := true
	for _, p := range pods {
		phase := phaseOf(record, p)
		isPrepared = isPrepared && phase == agentapi.RestorePrepared
		if phase != agentapi.RestorePrepared && phase != agentapi.RestoreVerifying {
			calls = append(calls, callOf(record, p, agentapi.PathRestorePrepare))
		}
	}
	if isPrepared {
		return commit(record, now), nil
	}
	if len(calls) == 0 && record.Step == v1beta2.StepStopping {
		record.Step, record.Since = v1beta2.StepVerifying, metav1.NewTime(now)
	}
	return record, calls
}

func commit(record Record, now time.Time) Record {
	record.Step, record.Since, record.SilentSince = v1beta2.StepSwitching, metav1.NewTime(now), nil
	record.Committed = agentapi.AddCommitted(record.Committed, record.ID)
	return record
}

// failureOf says why a switch that has not been committed must be given up, or returns "".
func failureOf(record Record, pods []Pod, isWanted bool, now time.Time) string {
	if !isWanted {
		return "the RedisRestore was deleted"
	}
	if receivers := namesOf(pods, func(p Pod) bool { return p.Receives(record.Shards) }); len(receivers) < int(record.Shards) {
		return "the instance was scaled in"
	}
	for _, p := range pods {
		if phaseOf(record, p) == agentapi.RestoreFailed {
			return p.Name + " cannot restore: " + p.Status.Restore.Problem
		}
		if hasLostShard(record, p) {
			return lostShard(p.Name)
		}
	}
	silent := namesOf(pods, isSilent)
	if len(silent) > 0 && record.SilentSince != nil && now.Sub(record.SilentSince.Time) > silenceTimeout {
		return fmt.Sprintf("%s gave no answer for %s", status.ListNames(silent), silenceTimeout)
	}
	stopping := namesOf(pods, func(p Pod) bool { return phaseOf(record, p) == agentapi.RestoreStopping })
	if len(stopping) > 0 && now.Sub(record.Since.Time) > stopTimeout {
		return fmt.Sprintf("%s did not stop within %s", status.ListNames(stopping), stopTimeout)
	}
	return ""
}

// finish has the pods with a shard commit, and ends the switch once they have loaded it. Healing before that could give
// a shard's slots away. The other pods keep their old data until then, and Settle has them commit.
func finish(record Record, pods []Pod, now time.Time) (Record, []Call) {
	// While every pod that answers has its old data or none, there is still a way back.
	lost := namesOf(pods, func(p Pod) bool { return hasLostShard(record, p) })
	hasOldData := slices.ContainsFunc(pods, func(p Pod) bool { return phaseOf(record, p) == agentapi.RestorePrepared })
	if len(lost) > 0 && hasOldData && !WasCommitted(record.ID, nil, pods) {
		if !slices.ContainsFunc(pods, func(p Pod) bool { return p.Receives(record.Shards) && mayHaveCommitted(p) }) {
			record.Failure = lostShard(lost[0])
			record.Committed = slices.DeleteFunc(slices.Clone(record.Committed), func(id string) bool { return id == record.ID })
		}
		return record, nil
	}

	var calls []Call
	isDone := true
	for _, p := range pods {
		if !p.Receives(record.Shards) {
			continue
		}
		phase := phaseOf(record, p)
		if phase == agentapi.RestorePrepared {
			calls = append(calls, callOf(record, p, agentapi.PathRestoreCommit))
		}
		isAtWork := phase != "" || p.Status.State == agentapi.Loading
		isDone = isDone && p.Answers && !isAtWork
	}
	if isDone {
		record.Step, record.Since = v1beta2.StepDone, metav1.NewTime(now)
	}
	return record, calls
}

// Awaited says which pods hold up a switch that cannot be called off, and what a person can do. It returns "" if none does.
func Awaited(record Record, pods []Pod) string {
	silent := namesOf(pods, func(p Pod) bool { return isSilent(p) && p.Receives(record.Shards) })
	if !record.IsSwitching() || record.Step != v1beta2.StepSwitching || len(silent) == 0 {
		return ""
	}
	return fmt.Sprintf("Waiting for an answer from %s, with the restored data. "+
		"If a pod cannot come back, delete it and its PersistentVolumeClaims.", status.ListNames(silent))
}

// Settle returns the calls for the pods that are left in a restore while no switch is under way: after one has ended, when
// a pod returns that was away then, or when the status has been lost. record may be nil. isDownloading reports whether the
// RedisRestore with a UID has yet to begin its switch.
func Settle(record *Record, pods []Pod, isDownloading func(uid string) bool) (calls []Call) {
	for _, p := range pods {
		own := p.Status.Restore
		isPrepared := own.Phase == agentapi.RestorePrepared
		isRecorded := record != nil && record.UID == own.Attempt.UID
		switch {
		case own.Phase == "" || own.Phase == agentapi.RestoreCommitting:
		case isPrepared && WasCommitted(own.Attempt.ID, record, pods):
			calls = append(calls, Call{Pod: p, Path: agentapi.PathRestoreCommit, Attempt: own.Attempt})
		case !isRecorded && isDownloading(own.Attempt.UID):
		case !isRecorded && isPrepared && slices.ContainsFunc(pods, mayHaveCommitted):
		default:
			calls = append(calls, Call{Pod: p, Path: agentapi.PathRestoreDiscard, Attempt: own.Attempt})
		}
	}
	return calls
}

func hasLostShard(record Record, p Pod) bool {
	hasShard := phaseOf(record, p) != "" || p.Status.Restore.HasCommitted(record.ID)
	return p.Answers && p.Receives(record.Shards) && !hasShard
}

func lostShard(pod string) string {
	return pod + " has lost the download, as when a pod with no volume is replaced"
}

func isSilent(p Pod) bool { return !p.Answers }

func mayHaveCommitted(p Pod) bool {
	return !p.Answers || p.Status.Restore.Phase == agentapi.RestoreCommitting
}

// phaseOf returns "" unless the pod takes part in the record's restore.
func phaseOf(record Record, p Pod) agentapi.RestorePhase {
	if p.Status.Restore.Attempt.UID != record.UID {
		return ""
	}
	return p.Status.Restore.Phase
}

func callOf(record Record, p Pod, path string) Call {
	attempt := agentapi.RestoreAttempt{UID: record.UID, ID: record.ID}
	return Call{Pod: p, Path: path, Attempt: attempt, ExpectsShard: p.Receives(record.Shards)}
}

func namesOf(pods []Pod, test func(Pod) bool) (names []string) {
	for _, p := range pods {
		if test(p) {
			names = append(names, p.Name)
		}
	}
	return names
}
