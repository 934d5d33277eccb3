package agent_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/history"
	"github.com/redis-operator/redis-operator/internal/redistest"
)

// stopped returns a pod whose volume holds 100 keys, and its last copy.
func stopped(t *testing.T, build redistest.Build, mode agentapi.Mode, config string) (*pod, history.Copy) {
	t.Helper()
	p := newGroup(t, build, config).pod(mode, "pod")
	if !p.start().IsPrimary {
		p.promote()
	}
	p.fill("key", 100)
	last := p.status().Copy
	p.stop()
	return p, last
}

func (p *pod) save() {
	p.t.Helper()
	redistest.Eventually(p.t, "a snapshot is saved", func() error { return p.client.Save(p.t.Context()).Err() })
}

func (p *pod) findFiles(patterns ...string) (paths []string) {
	p.t.Helper()
	for _, pattern := range patterns {
		matches, err := filepath.Glob(p.dataFile(pattern))
		redistest.Must(p.t, err)
		paths = append(paths, matches...)
	}
	return paths
}

// rewrite changes the one data file that matches, and returns its new content.
func (p *pod) rewrite(change func([]byte) []byte, patterns ...string) string {
	p.t.Helper()
	paths := p.findFiles(patterns...)
	equal(p.t, "matching files", len(paths), 1)
	content, err := os.ReadFile(paths[0])
	redistest.Must(p.t, err)
	content = change(content)
	redistest.Must(p.t, os.WriteFile(paths[0], content, 0o600))
	return string(content)
}

func (p *pod) startUnreadable() agentapi.Status {
	p.t.Helper()
	p.launch()
	return p.await("cannot read its data", func(s agentapi.Status) bool { return s.State == agentapi.Unreadable })
}

var aofFiles = []string{"*.aof", "*/*.incr.aof"}

func TestDataIsFoundUnderAnyName(t *testing.T) {
	const onlyAOF = "save \"\"\nappendonly yes\n"
	for name, c := range map[string]struct {
		before, after string
		// adopted means no agent wrote the volume.
		adopted bool
	}{
		"another AOF name":            {onlyAOF + "appendfilename Appendonly.aof\n", withAOF, true},
		"the AOF name changes":        {onlyAOF, withAOF + "appendfilename other.aof\n", false},
		"another snapshot name":       {withSnapshot + "dbfilename other.rdb\n", withSnapshot, true},
		"AOF is turned on":            {withSnapshot, withAOF, false},
		"AOF is turned on, adopted":   {withSnapshot, withAOF, true},
		"AOF is turned off, as saved": {withAOF, withSnapshot, false},
	} {
		t.Run(name, func(t *testing.T) {
			redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
				p, _ := stopped(t, build, agentapi.Standalone, c.before)
				if c.adopted {
					redistest.Must(t, os.Remove(p.dataFile(historyFile)))
				}
				p.settings.Config = c.after
				equal(t, "keys", p.start().Copy.Keys, 100)
				p.fill("later", 1)
				p.stop()
				equal(t, "keys after another restart", p.start().Copy.Keys, 101)
			})
		})
	}
}

func TestAbandonedAOFIsNotLoaded(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p, _ := stopped(t, build, agentapi.Standalone, withAOF)
		p.settings.Config = withSnapshot
		p.start()
		p.fill("later", 1)
		p.stop()

		p.settings.Config = withAOF
		equal(t, "keys", p.start().Copy.Keys, 101)
		equal(t, "AOFs set aside", len(p.findFiles("set-aside-*/append*")), 1)
	})
}

func TestDataOnlyInAnAOFIsNotIgnored(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p, _ := stopped(t, build, agentapi.Standalone, "save \"\"\nappendonly yes\n")
		p.settings.Config = withSnapshot
		equal(t, "names the cause", strings.Contains(p.startUnreadable().Detail, "appendonly is off"), true)
		p.stop()

		p.settings.Config = withAOF
		equal(t, "keys", p.start().Copy.Keys, 100)
	})
}

func TestTruncatedAOFRanksLower(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		g := newGroup(t, build, withAOF)
		pods := g.form(2)
		pods[0].fill("key", 100, pods[1])
		pods[1].stop()
		pods[0].stop()
		whole := pods[0].start().Copy
		equal(t, "complete after a clean stop", whole.Authoritative, true)
		equal(t, "bytes that the history lacks", whole.Unrecorded, 0)
		pods[0].stop()

		const cut = 500
		pods[0].rewrite(func(aof []byte) []byte { return aof[:len(aof)-cut] }, aofFiles...)
		short, replica := pods[0].start().Copy, pods[1].start().Copy
		equal(t, "keys on the replica", replica.Keys, 100)
		hasSomeKeys := short.Keys > 0 && short.Keys < 100
		if short.Authoritative || !hasSomeKeys || short.Offset > replica.Offset-cut {
			t.Fatalf("%+v does not rank below %+v", short, replica)
		}
	})
}

func TestUnreadableDataIsKept(t *testing.T) {
	for name, c := range map[string]struct {
		config string
		files  []string
		damage func([]byte) []byte
	}{
		"AOF with garbage": {withAOF, aofFiles, func(b []byte) []byte { return slices.Concat(b, []byte("garbage\r\n"), b) }},
		"half a snapshot":  {withSnapshot, []string{"dump.rdb"}, func(b []byte) []byte { return b[:len(b)/2] }},
		"wrong checksum":   {withSnapshot, []string{"dump.rdb"}, func(b []byte) []byte { b[len(b)-1]++; return b }},
		"not a snapshot":   {withSnapshot, []string{"dump.rdb"}, func([]byte) []byte { return []byte("something else entirely") }},
	} {
		t.Run(name, func(t *testing.T) {
			redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
				p, last := stopped(t, build, agentapi.Replication, c.config)
				damaged := p.rewrite(c.damage, c.files...)

				status := p.startUnreadable()
				equal(t, "the timeline at stake", status.Copy.Timelines.Head(), last.Timelines.Head())
				equal(t, "the keys at stake", status.Copy.Keys, 100)
				redistest.Must(t, p.probe(agentapi.PathLive))
				redistest.Refused(t, p.probe(agentapi.PathReady), "503")

				redistest.Must(t, p.post(agentapi.PathSetAside))
				equal(t, "blank", p.awaitUp().Copy.IsEmpty(), true)
				var aside []string
				for _, pattern := range c.files {
					aside = append(aside, "set-aside-*/"+pattern)
				}
				equal(t, "the file set aside", p.rewrite(slices.Clone, aside...), damaged)
			})
		})
	}
}

func TestUnreadableAfterALongLoadSaysWhatIsAtStake(t *testing.T) {
	t.Parallel()
	builds := redistest.Builds(t)
	p := newGroup(t, builds[len(builds)-1], withSnapshot).form(1)[0] // 6.2 cannot be made to answer this often.
	p.fill("key", 1000)
	p.stop()
	p.rewrite(func(b []byte) []byte { b[len(b)-1]++; return b }, "dump.rdb")

	p.settings.Config += "key-load-delay 1000\nloading-process-events-interval-bytes 1024\n"
	equal(t, "the keys at stake", p.startUnreadable().Copy.Keys, 1000)
}

func TestUpgradeLoadsAndDowngradeHarmsNothing(t *testing.T) {
	t.Parallel()
	builds := redistest.Builds(t)
	p, _ := stopped(t, builds[0], agentapi.Standalone, withAOF)
	oldest := p.start().Engine
	p.stop()

	p.options.Path = string(builds[len(builds)-1])
	upgraded := p.start()
	equal(t, "keys after the upgrade", upgraded.Copy.Keys, 100)
	equal(t, "REDIS_BUILDS spans two formats", oldest.CanRead(upgraded.Engine), false)
	p.stop()

	p.options.Path = string(builds[0])
	equal(t, "detail", p.startUnreadable().Detail, oldest.String()+" cannot read data written by "+upgraded.Engine.String())
	p.stop()

	p.options.Path = string(builds[len(builds)-1])
	equal(t, "keys with the image restored", p.start().Copy.Keys, 100)
}

func TestDamagedHistoryFileKeepsTheData(t *testing.T) {
	redistest.OnEach(t, func(t *testing.T, build redistest.Build) {
		p, _ := stopped(t, build, agentapi.Replication, withAOF)
		p.rewrite(func(b []byte) []byte { return b[:len(b)/2] }, historyFile)
		held := p.start().Copy
		equal(t, "keys", held.Keys, 100)
		equal(t, "complete", held.Authoritative, false)
	})
}
