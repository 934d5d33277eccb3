package datadir

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/engine"
	"github.com/redis-operator/redis-operator/internal/history"
)

const (
	historyName   = "agent-history.json"
	historyFormat = 1
)

// HistoryFile is the content of agent-history.json: what the agent knew about the copy on the volume when it last wrote
// the file. Every later release must read it, so fields are only ever added. The zero value means that there is no file.
type HistoryFile struct {
	Format int           `json:"format"`
	Engine engine.Engine `json:"engine"`
	Copy   history.Copy  `json:"copy"`

	WasPrimary bool `json:"wasPrimary,omitempty"`
	HadPeers   bool `json:"hadPeers,omitempty"`
	AOF        bool `json:"aof,omitempty"`
	// RestoredAOF means that a restore has put an AOF onto the volume, and that no server has run from it yet.
	RestoredAOF bool `json:"restoredAOF,omitempty"`
	// Clean means the server shut down in order, with the copy as recorded.
	Clean bool `json:"clean,omitempty"`
	// Sizes holds the length of each AOF part, by which a later start notices a lost tail.
	Sizes map[string]int64 `json:"sizes,omitempty"`
	// Missing is how many bytes the AOF on disk was shorter than AOFSize when this file was written.
	Missing int64 `json:"missing,omitempty"`
	// Grown is how many bytes it was longer, because of writes that came after Copy was taken.
	Grown int64 `json:"grown,omitempty"`

	// AOFSize is the size that the server reported with Copy, or 0 while a rewrite could shrink the files at any moment.
	AOFSize int64 `json:"-"`
	// AOFBaseSize changes with each rewrite. The file must then be written again, or its Sizes would read as a lost tail.
	AOFBaseSize int64 `json:"-"`
}

// Exists reports whether the value was read from a file.
func (h HistoryFile) Exists() bool { return h.Format != 0 }

// ReadHistory returns the zero value if the file is absent, and also with an error.
func (d Dir) ReadHistory() (HistoryFile, error) {
	content, err := os.ReadFile(filepath.Join(d.Path, historyName))
	if errors.Is(err, fs.ErrNotExist) {
		return HistoryFile{}, nil
	}
	if err != nil {
		return HistoryFile{}, err
	}
	var file HistoryFile
	if err := json.Unmarshal(content, &file); err != nil {
		return HistoryFile{}, err
	}
	return file, nil
}

// WriteHistory replaces the history file atomically. It fills in Format, Sizes, Missing and Grown itself.
func (d Dir) WriteHistory(file HistoryFile) error {
	file.Format = historyFormat
	file.Sizes = d.aofSizes()
	if file.AOFSize > 0 {
		var onDisk int64
		for name, size := range file.Sizes {
			// A server that started with no data does not count the empty base that it wrote then.
			if isUncounted := file.AOFBaseSize == 0 && strings.Contains(name, ".base."); !isUncounted {
				onDisk += size
			}
		}
		file.Missing = max(0, file.AOFSize-onDisk)
		file.Grown = max(0, onDisk-file.AOFSize)
	}
	content, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(d.Path, historyName), content, 0o644, renameio.WithTempDir(d.Path))
}

func (d Dir) aofSizes() map[string]int64 {
	sizes := map[string]int64{}
	for _, part := range d.aofParts() {
		if stat, err := os.Stat(part); err == nil {
			sizes[strings.TrimPrefix(part, filepath.Clean(d.Path)+"/")] = stat.Size()
		}
	}
	return sizes
}

// Change says how the data files differ from the copy that a history file describes.
type Change struct {
	// Missing and Grown are how many bytes the AOF has lost and gained.
	Missing, Grown int64
	// HasData is false if the volume has neither an AOF nor a snapshot.
	HasData bool
}

// ChangeSince compares the files on the volume with those that the history file lists.
func (d Dir) ChangeSince(past HistoryFile) Change {
	change := Change{Missing: past.Missing, Grown: past.Grown, HasData: d.hasData()}
	for name, size := range d.aofSizes() {
		change.Missing += max(0, past.Sizes[name]-size)
		change.Grown += max(0, size-past.Sizes[name])
	}
	return change
}
