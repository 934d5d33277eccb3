package agent

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// dataFiles is the data directory, with the names that the config expects there.
type dataFiles struct {
	dir     string
	rdbName string
	aofName string
	aofOn   bool
	// multiPart is true from 7.0, where an AOF is a folder with a manifest.
	multiPart bool
}

func (a *agent) files() dataFiles {
	custom := a.settings.Load().custom
	return dataFiles{
		dir:       a.DataDir,
		rdbName:   custom.Value("dbfilename", "dump.rdb"),
		aofName:   custom.Value("appendfilename", "appendonly.aof"),
		aofOn:     strings.EqualFold(custom.Value("appendonly", "no"), "yes"),
		multiPart: a.program.engine.AtLeast(7, 0),
	}
}

const asidePrefix = "set-aside-"

// glob lists the matches in dir, less the server's temporary files and whatever was set aside.
func glob(dir string, patterns ...string) []string {
	var paths []string
	for _, pattern := range patterns {
		matches, _ := fs.Glob(os.DirFS(dir), pattern)
		for _, match := range matches {
			path := filepath.Join(dir, match)
			if !strings.HasPrefix(filepath.Base(match), "temp-") && !strings.HasPrefix(match, asidePrefix) && !slices.Contains(paths, path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (f dataFiles) snapshots() []string { return glob(f.dir, "*.rdb", f.rdbName) }

// logs lists each AOF by its manifest or, in the old form, by its one file.
func (f dataFiles) logs() []string { return glob(f.dir, "*/*.manifest", "*.aof", f.aofName) }

// logParts lists the files that the AOFs consist of.
func (f dataFiles) logParts() []string {
	return glob(f.dir, "*/*.aof", "*/*.base.rdb", "*.aof", f.aofName)
}

// logEntries lists the AOFs as entries of the data directory.
func (f dataFiles) logEntries() []string {
	entries := f.logs()
	for i, log := range entries {
		if strings.HasSuffix(log, ".manifest") {
			entries[i] = filepath.Dir(log)
		}
	}
	return slices.Compact(entries)
}

func (f dataFiles) all() []string {
	return slices.Concat(f.snapshots(), f.logEntries(), glob(f.dir, recordName))
}

// lastWritten returns when a file last changed. For a manifest, only the files that it lists count: Redis 8 writes the
// manifest again after its last snapshot.
func lastWritten(path string) (last time.Time) {
	for _, part := range glob(filepath.Dir(path), strings.TrimSuffix(filepath.Base(path), ".manifest")+"*") {
		isPart := (part == path) != strings.HasSuffix(path, ".manifest")
		if stat, err := os.Stat(part); err == nil && isPart && stat.ModTime().After(last) {
			last = stat.ModTime()
		}
	}
	return last
}

func newest(paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	return slices.MaxFunc(paths, func(a, b string) int { return lastWritten(a).Compare(lastWritten(b)) })
}

// locate returns the directives under which the server will load the data that is on the volume. Redis looks under
// one name only, and starts empty without a word if the data has another, or is a snapshot while AOF is on.
func (f dataFiles) locate(past record) (redisconf.Config, error) {
	var names redisconf.Config
	snapshot, log := newest(f.snapshots()), newest(f.logs())
	if snapshot != "" {
		names.Add("dbfilename", filepath.Base(snapshot))
	}
	logIsLatest := log != "" && (snapshot == "" || lastWritten(log).After(lastWritten(snapshot)))
	if !f.aofOn {
		if logIsLatest && (past.AOF || past.Format == 0) {
			return nil, unreadableError("appendonly is off, and the latest data is only in an AOF: turn it on again")
		}
		return names, nil
	}
	if log != "" && past.Format != 0 && !past.AOF && !logIsLatest { // The last run did not write to this AOF.
		if _, err := f.setAside(f.logEntries()); err != nil {
			return nil, err
		}
		log = ""
	}
	name, isManifest := strings.CutSuffix(filepath.Base(log), ".manifest")
	switch {
	case log == "" && snapshot != "": // A snapshot is a valid start of an AOF.
		return names, copyFile(snapshot, filepath.Join(f.dir, f.aofName), 0o644)
	case log == "":
		return names, nil
	case isManifest && !f.multiPart:
		return nil, unreadableError("Redis 6.2 cannot read an AOF written by 7.0 or later")
	case isManifest:
		names.Add("appenddirname", filepath.Base(filepath.Dir(log)))
	}
	names.Add("appendfilename", name)
	return names, nil
}

// setAside moves entries of the data directory into a new folder there. Nothing ever deletes that folder.
func (f dataFiles) setAside(entries []string) (string, error) {
	folder, err := os.MkdirTemp(f.dir, asidePrefix+time.Now().UTC().Format("20060102-150405-"))
	for _, entry := range entries {
		if err == nil {
			err = os.Rename(entry, filepath.Join(folder, filepath.Base(entry)))
		}
	}
	return folder, err
}

func copyFile(from, to string, mode fs.FileMode) (err error) {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, source.Close()) }()
	target, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)), renameio.WithStaticPermissions(mode))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Cleanup()) }()
	if _, err := io.Copy(target, source); err != nil {
		return err
	}
	return target.CloseAtomicallyReplace()
}
