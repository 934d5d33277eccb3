package inplace_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/inplace"
)

var (
	start   = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	restore = func() *v1beta2.RedisRestore {
		r := &v1beta2.RedisRestore{Status: v1beta2.RedisRestoreStatus{Shards: 2}}
		r.Name, r.UID = "undo", "uid"
		return r
	}()
	attempt = inplace.AttemptOf(restore)
)

// podsIn returns two leaders and then followers. Beside the phases, "silent", "committed" and "" describe a pod.
func podsIn(phases ...agentapi.RestorePhase) (pods []inplace.Pod) {
	for i, phase := range phases {
		p := inplace.Pod{Name: fmt.Sprint("pod-", i), Shard: i, Answers: phase != "silent", Status: agentapi.Status{State: agentapi.Up}}
		switch phase {
		case "silent", "":
		case "committed":
			p.Status.Restore.Committed = []string{attempt.ID}
		default:
			p.Status.Restore = agentapi.RestoreStatus{Attempt: attempt, Phase: phase, Problem: "no room"}
		}
		pods = append(pods, p)
	}
	return pods
}

func describe(calls []inplace.Call) string {
	var words []string
	for _, call := range calls {
		words = append(words, strings.TrimPrefix(call.Path, "/v1/restore/")+" "+call.Pod.Name)
	}
	return strings.Join(words, ", ")
}

func TestDecide(t *testing.T) {
	const stopping, verifying, switching = v1beta2.StepStopping, v1beta2.StepVerifying, v1beta2.StepSwitching
	for _, c := range []struct {
		name           string
		step           v1beta2.RestoreStep
		pods           []inplace.Pod
		want           v1beta2.RestoreStep
		calls, failure string
	}{
		{"all stop at once", stopping, podsIn("downloaded", "downloaded", ""), stopping, "prepare pod-0, prepare pod-1, prepare pod-2", ""},
		{"none stops while one is silent", stopping, podsIn("downloaded", "downloaded", "silent"), stopping, "", ""},
		{"none stops if a download is gone", stopping, podsIn("downloaded", "", ""), stopping, "", "pod-1 has lost the download"},
		{"verifying is waited for", stopping, podsIn("prepared", "verifying", "prepared"), verifying, "", ""},
		{"one failure ends it", verifying, podsIn("prepared", "failed", "prepared"), verifying, "", "pod-1 cannot restore: no room"},
		{"the decision is stored first", verifying, podsIn("prepared", "prepared", "prepared"), switching, "", ""},
		{"a volume remembers the decision", stopping, podsIn("committed", "prepared", "prepared"), switching, "", ""},
		{"shards commit first", switching, podsIn("committed", "prepared", "prepared"), switching, "commit pod-1", ""},
		{"a silent shard is waited for", switching, podsIn("committed", "silent", "prepared"), switching, "", ""},
		{"a silent follower is not", switching, podsIn("committed", "committed", "silent"), v1beta2.StepDone, "", ""},
		{"back, while none has committed", switching, podsIn("", "prepared", "prepared"), switching, "", "pod-0 has lost the download"},
		{"not back, if one may have", switching, podsIn("", "silent", "prepared"), switching, "", ""},
	} {
		record := inplace.Begin(nil, restore, start)
		record.Step = c.step
		got, calls := inplace.Decide(record, c.pods, true, start)
		failsAsWanted := strings.HasPrefix(got.Failure, c.failure) && (got.Failure == "") == (c.failure == "")
		if got.Step != c.want || describe(calls) != c.calls || !failsAsWanted {
			t.Errorf("%s: got step %s, calls %q and failure %q", c.name, got.Step, describe(calls), got.Failure)
		}
	}
}

func TestSettleLeavesWhatIsStillWantedOrUndecided(t *testing.T) {
	for _, c := range []struct {
		pods          []inplace.Pod
		isDownloading bool
		want          string
	}{
		{podsIn("downloaded", "failed"), true, ""},
		{podsIn("downloaded", "failed"), false, "discard pod-0, discard pod-1"},
		{podsIn("prepared", "silent"), false, ""},
		{podsIn("prepared", "committed", "silent"), false, "commit pod-0"},
	} {
		if got := describe(inplace.Settle(nil, c.pods, func(string) bool { return c.isDownloading })); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

// obey is what an agent does with a call.
func obey(own *agentapi.RestoreStatus, path string) {
	switch {
	case path == agentapi.PathRestorePrepare && (own.Phase == "" || own.Phase == agentapi.RestoreDownloaded):
		own.Attempt, own.Phase = attempt, agentapi.RestoreStopping
	case path == agentapi.PathRestoreCommit && own.Phase == agentapi.RestorePrepared:
		own.Phase = agentapi.RestoreCommitting
	case path == agentapi.PathRestoreDiscard && own.Phase != agentapi.RestoreCommitting:
		*own = agentapi.RestoreStatus{Committed: own.Committed}
	}
}

// work is what an agent does by itself.
func work(own *agentapi.RestoreStatus, fails bool) {
	switch {
	case own.Phase == agentapi.RestoreStopping:
		own.Phase = agentapi.RestoreVerifying
	case own.Phase == agentapi.RestoreVerifying && fails:
		own.Phase = agentapi.RestoreFailed
	case own.Phase == agentapi.RestoreVerifying:
		own.Phase = agentapi.RestorePrepared
	case own.Phase == agentapi.RestoreCommitting:
		*own = agentapi.RestoreStatus{Committed: []string{attempt.ID}}
	}
}

// Calls get lost, pods fall silent and fail, the RedisRestore is deleted, and the status is lost once one pod has committed.
func TestAllPodsCommitOrNone(t *testing.T) {
	const roundsWithFaults, rounds = 40, 80
	outcomes := map[bool]int{}
	for seed := range uint64(2000) {
		random := rand.New(rand.NewPCG(seed, 0))
		pods, record, isWanted := podsIn("downloaded", "downloaded", "", ""), new(inplace.Begin(nil, restore, start)), true
		hasNewData := func(p inplace.Pod) bool { return p.Status.Restore.HasCommitted(attempt.ID) }
		hasOldData := func(p inplace.Pod) bool { return p.Status.Restore.Phase == "" && !hasNewData(p) }
		for round := range rounds {
			happens := func(oneIn int) bool { return round < roundsWithFaults && random.IntN(oneIn) == 0 }
			isWanted = isWanted && !happens(40)
			if slices.ContainsFunc(pods, hasNewData) && happens(5) {
				record = nil
			}
			seen := slices.Clone(pods)
			for i := range seen {
				if happens(8) {
					seen[i].Answers, seen[i].Status = false, agentapi.Status{}
				}
			}
			var calls []inplace.Call
			if record.IsSwitching() {
				*record, calls = inplace.Decide(*record, seen, isWanted, start.Add(time.Duration(round)*10*time.Second))
			} else {
				calls = inplace.Settle(record, seen, func(string) bool { return false })
			}
			for _, call := range calls {
				if !happens(4) {
					obey(&pods[call.Pod.Shard].Status.Restore, call.Path)
				}
			}
			for i := range pods {
				if !happens(2) {
					work(&pods[i].Status.Restore, happens(20))
				}
			}
			if slices.ContainsFunc(pods, hasNewData) && slices.ContainsFunc(pods, hasOldData) {
				t.Fatalf("seed %d: old and new data serve together: %+v", seed, pods)
			}
		}
		if slices.ContainsFunc(pods, func(p inplace.Pod) bool { return p.Status.Restore.Phase != "" }) {
			t.Fatalf("seed %d: a pod is left in the restore: %+v", seed, pods)
		}
		outcomes[hasNewData(pods[0])]++
	}
	if outcomes[true] < 100 || outcomes[false] < 100 {
		t.Errorf("too few of one outcome: %v", outcomes)
	}
}

func TestASwitchNamesThePodThatHoldsItUp(t *testing.T) {
	record := inplace.Begin(nil, restore, start)
	pods := podsIn("committed", "silent", "silent")
	if got := inplace.Awaited(record, pods); got != "" {
		t.Errorf("a switch that gives up by itself says %q", got)
	}
	record.Step = v1beta2.StepSwitching
	if got := inplace.Awaited(record, pods); !strings.Contains(got, "from pod-1,") || strings.Contains(got, "pod-2") {
		t.Errorf("got %q, want only pod-1 named", got)
	}
}
