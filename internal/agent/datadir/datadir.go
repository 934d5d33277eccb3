// Package datadir reads and changes the files on a server's data volume: snapshots, AOFs, the history file, set-aside
// folders and the lock. It never talks to a server.
package datadir

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// manifestSuffix ends the name of the file that lists the parts of an AOF, from Redis 7.0 on.
const manifestSuffix = ".manifest"

// Dir is the data directory, with the file names that the config expects there.
type Dir struct {
	Path    string
	RDBName string
	AOFName string
	AOFOn   bool
	// MultiPartAOF is true if the server can read an AOF that is a folder with a manifest, as from 7.0.
	MultiPartAOF bool
}

// UnreadableError says why the data on the volume cannot be loaded.
type UnreadableError string

func (e UnreadableError) Error() string { return string(e) }

// Glob lists the paths in dir that match any pattern, except the server's temporary files and whatever was set aside.
func Glob(dir string, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			isTemporary := strings.HasPrefix(filepath.Base(match), "temp-")
			isSetAside := strings.HasPrefix(match, asidePrefix)
			if isTemporary || isSetAside {
				continue
			}
			path := filepath.Join(dir, match)
			if !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (d Dir) snapshots() []string { return Glob(d.Path, "*.rdb", d.RDBName) }

// aofs lists each AOF by its manifest or, in the form before 7.0, by its one file.
func (d Dir) aofs() []string { return Glob(d.Path, "*/*"+manifestSuffix, "*.aof", d.AOFName) }

// aofParts lists the files that hold the data of the AOFs.
func (d Dir) aofParts() []string {
	return Glob(d.Path, "*/*.aof", "*/*.base.rdb", "*.aof", d.AOFName)
}

// aofEntries lists each AOF by its entry in the data directory: its folder, or its one file.
func (d Dir) aofEntries() []string {
	entries := d.aofs()
	for i, aof := range entries {
		if strings.HasSuffix(aof, manifestSuffix) {
			entries[i] = filepath.Dir(aof)
		}
	}
	return slices.Compact(entries)
}

// RemoveAOFs deletes every AOF.
func (d Dir) RemoveAOFs() error {
	for _, entry := range d.aofEntries() {
		if err := os.RemoveAll(entry); err != nil {
			return err
		}
	}
	return nil
}

func (d Dir) hasData() bool { return len(d.snapshots())+len(d.aofs()) > 0 }

// lastWritten returns when a snapshot or an AOF last changed. For a manifest, only the parts beside it count, because
// Redis 8 writes the manifest again after its last snapshot.
func lastWritten(path string) time.Time {
	name, isManifest := strings.CutSuffix(filepath.Base(path), manifestSuffix)
	files := []string{path}
	if isManifest {
		files = slices.DeleteFunc(Glob(filepath.Dir(path), name+"*"), func(file string) bool { return file == path })
	}
	var last time.Time
	for _, file := range files {
		stat, err := os.Stat(file)
		if err == nil && stat.ModTime().After(last) {
			last = stat.ModTime()
		}
	}
	return last
}

// newest returns the path that was written last, or "" if there is none.
func newest(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return slices.MaxFunc(paths, func(a, b string) int { return lastWritten(a).Compare(lastWritten(b)) })
}

// PrepareLoad makes sure that the server will load the latest data on the volume, and returns the directives that name
// its files. Redis looks under one name only, and silently starts empty if the data has another name, or is a snapshot
// while AOF is on. It returns an UnreadableError if the config or the release rules out loading that data.
func (d Dir) PrepareLoad(past HistoryFile) (redisconf.Config, error) {
	var names redisconf.Config
	snapshot := newest(d.snapshots())
	if snapshot != "" {
		names.Add("dbfilename", filepath.Base(snapshot))
	}
	aof := newest(d.aofs())
	aofIsLatest := aof != "" && (snapshot == "" || lastWritten(aof).After(lastWritten(snapshot)))
	lastRunHadNoAOF := past.Exists() && !past.AOF

	if !d.AOFOn {
		if aofIsLatest && !lastRunHadNoAOF {
			return nil, UnreadableError("appendonly is off, and the latest data is only in an AOF: turn it on again")
		}
		return names, nil
	}

	aofIsAbandoned := aof != "" && lastRunHadNoAOF && !aofIsLatest
	if aofIsAbandoned {
		if _, err := d.SetAside(d.aofEntries(), 0); err != nil {
			return nil, err
		}
		aof = ""
	}
	if aof == "" {
		if snapshot == "" {
			return names, nil
		}
		// A snapshot is a valid start of an AOF.
		return names, CopyFile(snapshot, filepath.Join(d.Path, d.AOFName), 0o644)
	}

	name, isManifest := strings.CutSuffix(filepath.Base(aof), manifestSuffix)
	if isManifest {
		if !d.MultiPartAOF {
			return nil, UnreadableError("Redis 6.2 cannot read an AOF written by 7.0 or later")
		}
		names.Add("appenddirname", filepath.Base(filepath.Dir(aof)))
	}
	names.Add("appendfilename", name)
	return names, nil
}
