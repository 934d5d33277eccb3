package agent_test

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/agent/datadir"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

var attempt = agentapi.RestoreAttempt{UID: "uid", ID: "id"}

func setCommand(key, value string) string {
	return fmt.Sprintf("*3\r\n$3\r\nSET\r\n$%d\r\n%s\r\n$%d\r\n%s\r\n", len(key), key, len(value), value)
}

// servingPod returns a lone server with 10 keys.
func servingPod(t *testing.T, build redistest.Build, config string) *pod {
	p := newGroup(t, build, config).pod(agentapi.Standalone, "pod-0")
	p.start()
	p.fill("old", 10)
	return p
}

// send gives the pod an AOF to restore, followed by a command that is past its end.
func (p *pod) send(shard agentapi.RestoreShard, aof string) error {
	shard.Attempt, shard.Pod = attempt, p.options.Name
	return p.agent.SendShard(p.t.Context(), shard, func(out io.Writer) (int64, error) {
		_, err := io.WriteString(out, aof+setCommand("too-late", "1"))
		return int64(len(aof)), err
	})
}

func (p *pod) postRestore(path string) {
	p.t.Helper()
	redistest.Eventually(p.t, path, func() error {
		return p.agent.Post(p.t.Context(), path, agentapi.Request{Process: p.status().Process, Restore: attempt})
	})
}

func (p *pod) awaitPhase(phase agentapi.RestorePhase) agentapi.RestoreStatus {
	p.t.Helper()
	return p.await("is "+string(phase), func(s agentapi.Status) bool { return s.Restore.IsKnown && s.Restore.Phase == phase }).Restore
}

func (p *pod) expectOldData() {
	p.t.Helper()
	equal(p.t, "keys", p.awaitUp().Copy.Keys, 10)
	redistest.Must(p.t, p.client.Set(p.t.Context(), "old0", "writable", 0).Err())
	_, err := os.Stat(p.dataFile(".restore-in-place"))
	equal(p.t, "the download is gone", errors.Is(err, os.ErrNotExist), true)
}

func TestARestoreInPlaceSurvivesRestarts(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		for _, config := range []string{inMemory, withAOF} {
			p := servingPod(t, build, config)
			before := p.status().Copy
			redistest.Must(t, p.send(agentapi.RestoreShard{}, setCommand("restored", "yes")))
			equal(t, "keys while downloaded", p.client.DBSize(t.Context()).Val(), 10)
			p.postRestore(agentapi.PathRestorePrepare)
			equal(t, "verified keys", p.awaitPhase(agentapi.RestorePrepared).Keys, 1)

			p.stop()
			p.launch()
			p.awaitPhase(agentapi.RestorePrepared)
			equal(t, "the server runs", p.probe(agentapi.PathReady) == nil, false)
			p.postRestore(agentapi.PathRestoreCommit)
			after := p.awaitUp()
			equal(t, "keys", fmt.Sprint(p.client.Keys(t.Context(), "*").Val()), "[restored]")
			equal(t, "related to the old data", after.Copy.IsRelatedTo(before), false)
			equal(t, "committed", after.Restore.HasCommitted(attempt.ID), true)

			// The folder is a data directory, even for a server that kept nothing on disk.
			old := p.pod(agentapi.Standalone, "old")
			old.options.DataDir = after.Restore.SetAside
			equal(t, "keys set aside", old.start().Copy.Keys, 10)
		}
	})
}

// stoppedWhilePrepared returns a pod with 10 old keys in a snapshot, whose container has ended just before the commit.
func stoppedWhilePrepared(t *testing.T) *pod {
	p := servingPod(t, redistest.Builds(t)[1], withSnapshot)
	redistest.Must(t, p.send(agentapi.RestoreShard{}, setCommand("restored", "yes")))
	p.postRestore(agentapi.PathRestorePrepare)
	p.awaitPhase(agentapi.RestorePrepared)
	p.stop()
	return p
}

func TestACommitThatIsCutShortKeepsTheOldDataInOneFolder(t *testing.T) {
	t.Parallel()
	p := stoppedWhilePrepared(t)
	dir := datadir.Dir{Path: p.options.DataDir}
	file, err := dir.ReadRestore()
	redistest.Must(t, err)
	folder, err := dir.NewAsideFolder()
	redistest.Must(t, err)
	file.Phase, file.AsideFolder, file.SetAside = agentapi.RestoreCommitting, folder, folder
	redistest.Must(t, errors.Join(dir.WriteRestore(file), os.Rename(p.dataFile("dump.rdb"), filepath.Join(folder, "dump.rdb"))))

	after := p.start()
	equal(t, "keys", after.Copy.Keys, 1)
	equal(t, "the folder in the status", after.Restore.SetAside, folder)
	equal(t, "folders", len(dir.AsideFolders()), 1)
}

func TestOldDataWithNoHistoryIsNotSetAsideAsRedundant(t *testing.T) {
	t.Parallel()
	p := stoppedWhilePrepared(t)
	redistest.Must(t, os.WriteFile(p.dataFile(historyFile), []byte("damaged"), 0o600))
	p.launch()
	p.postRestore(agentapi.PathRestoreCommit)
	p.awaitUp()
	equal(t, "folders that are kept", len(datadir.Dir{Path: p.options.DataDir}.AsideCopies()), 1)
}

func TestARestoreDoesNotWaitForTheArchiver(t *testing.T) {
	t.Parallel()
	p := servingPod(t, redistest.Builds(t)[1], withAOF)
	archiver, err := (&net.Dialer{}).DialContext(t.Context(), "tcp", p.address.String())
	redistest.Must(t, err)
	defer archiver.Close()
	_, err = fmt.Fprintf(archiver, "AUTH %s %s\r\nREPLCONF listening-port %d\r\n", agentapi.ReplicationUser, p.settings.Credentials.Replication, redis.ArchiverPort)
	redistest.Must(t, err)
	_, err = io.ReadFull(archiver, make([]byte, len("+OK\r\n+OK\r\n")))
	redistest.Must(t, err)
	_, err = io.WriteString(archiver, "PSYNC ? -1\r\n")
	redistest.Must(t, err)
	p.awaitInfo("has an archiver", func(i redis.Info) bool { return i.HasArchiver })
	p.fill("old", 10)

	redistest.Must(t, p.send(agentapi.RestoreShard{}, setCommand("restored", "yes")))
	p.postRestore(agentapi.PathRestorePrepare)
	p.awaitPhase(agentapi.RestorePrepared)
	equal(t, "the server has waited", strings.Contains(p.log.String(), "Waiting for replicas before shutting down"), false)
}

func TestAPodWhoseDownloadWasReplacedDoesNotStop(t *testing.T) {
	t.Parallel()
	p := servingPod(t, redistest.Builds(t)[1], inMemory)
	redistest.Must(t, p.send(agentapi.RestoreShard{}, setCommand("restored", "yes")))
	earlier := agentapi.Request{Process: p.status().Process, Restore: agentapi.RestoreAttempt{UID: "earlier"}, ExpectsShard: true}
	redistest.Refused(t, p.agent.Post(t.Context(), agentapi.PathRestorePrepare, earlier), "the download is gone")
	equal(t, "keys", p.client.DBSize(t.Context()).Val(), 10)
}

func TestADiscardedRestoreBringsBackDataThatWasOnlyInMemory(t *testing.T) {
	t.Parallel()
	p := servingPod(t, redistest.Builds(t)[1], inMemory)
	redistest.Must(t, p.send(agentapi.RestoreShard{}, setCommand("restored", "yes")))
	dataset := p.status().Copy.Dataset()
	p.postRestore(agentapi.PathRestorePrepare)
	p.awaitPhase(agentapi.RestorePrepared)
	p.postRestore(agentapi.PathRestoreDiscard)
	p.expectOldData()
	equal(t, "dataset", p.status().Copy.Dataset(), dataset)
}

func TestDataThatCannotBeLoadedLeavesTheOldDataServing(t *testing.T) {
	t.Parallel()
	for problem, aof := range map[string]string{
		"cannot load the data": "*1\r\n$9\r\nMOD.WRITE\r\n",
		"maxmemory is 4.0 MiB": setCommand("large", strings.Repeat("x", 8<<20)),
	} {
		p := servingPod(t, redistest.Builds(t)[1], inMemory+"maxmemory 4mb\n")
		redistest.Must(t, p.send(agentapi.RestoreShard{}, aof))
		p.postRestore(agentapi.PathRestorePrepare)
		got := p.awaitPhase(agentapi.RestoreFailed).Problem
		equal(t, got, strings.Contains(got, problem), true)
		p.expectOldData()
	}
}

func TestAContainerThatEndsWhileVerifyingGoesOnWithTheOldData(t *testing.T) {
	t.Parallel()
	p := servingPod(t, redistest.Builds(t)[1], withAOF)
	p.stop()
	record := `{"format": 1, "attempt": {"uid": "uid", "id": "id"}, "phase": "verifying", "shard": {"pod": "pod-0"}}`
	redistest.Must(t, os.WriteFile(filepath.Join(p.options.DataDir, ".restore-in-place.json"), []byte(record), 0o600))
	p.launch()
	got := p.awaitPhase(agentapi.RestoreFailed).Problem
	equal(t, got, strings.Contains(got, "memory limit"), true)
	p.expectOldData()
}

func TestADownloadIsRefusedWithoutStoppingTheServer(t *testing.T) {
	t.Parallel()
	p := servingPod(t, redistest.Builds(t)[1], withAOF)
	process := p.status().Process
	corrupt := errors.New("corrupt")
	err := p.agent.SendShard(t.Context(), agentapi.RestoreShard{Attempt: attempt, Pod: "pod-0"}, func(out io.Writer) (int64, error) {
		written, _ := io.WriteString(out, setCommand("restored", "yes"))
		return int64(written), corrupt
	})
	equal(t, "error", err, corrupt)
	equal(t, "phase", p.status().Restore.Phase, "")

	for problem, shard := range map[string]agentapi.RestoreShard{
		"make it larger":              {SnapshotBytes: 1 << 55},
		"cannot read data written by": {Engine: engine.Engine{Flavor: engine.Redis, Major: 99}},
	} {
		redistest.Eventually(t, problem, func() error {
			err, got := p.send(shard, ""), p.status().Restore.Problem
			return redistest.Expect(err != nil && strings.Contains(got, problem), got, nil)
		})
	}
	p.expectOldData()
	equal(t, "process", p.status().Process, process)
}
