package agent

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
	recordName   = "agent-history.json"
	recordFormat = 1
)

// record is what the agent keeps beside the data about the copy there. Every later release must read it, so fields are
// only ever added. The zero value means that there is none.
type record struct {
	Format int           `json:"format"`
	Engine engine.Engine `json:"engine"`
	Copy   history.Copy  `json:"copy"`

	WasPrimary bool `json:"wasPrimary,omitempty"`
	HadPeers   bool `json:"hadPeers,omitempty"`
	AOF        bool `json:"aof,omitempty"`
	// Clean means the server shut down in order, with the copy as recorded.
	Clean bool `json:"clean,omitempty"`
	// Sizes holds the length of each AOF part, by which a later start notices a lost tail.
	Sizes map[string]int64 `json:"sizes,omitempty"`
	// Missing is how much shorter than the server said the AOF was already, when the record was written.
	Missing int64 `json:"missing,omitempty"`
	// aofSize is what the server said, or 0 while a rewrite could shrink the files at any moment.
	aofSize int64
	// aofBaseSize changes with each rewrite, after which the old Sizes would read as a lost tail.
	aofBaseSize int64
}

func (f dataFiles) readRecord() (record, error) {
	content, err := os.ReadFile(filepath.Join(f.dir, recordName))
	if errors.Is(err, fs.ErrNotExist) {
		return record{}, nil
	}
	var r record
	if err == nil {
		err = json.Unmarshal(content, &r)
	}
	if err != nil {
		return record{}, err
	}
	return r, nil
}

func (f dataFiles) writeRecord(r record) error {
	r.Format, r.Sizes = recordFormat, f.logSizes()
	r.Missing = r.aofSize
	for _, size := range r.Sizes {
		r.Missing = max(0, r.Missing-size)
	}
	content, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(f.dir, recordName), content, 0o644, renameio.WithTempDir(f.dir))
}

func (f dataFiles) logSizes() map[string]int64 {
	sizes := map[string]int64{}
	for _, part := range f.logParts() {
		if stat, err := os.Stat(part); err == nil {
			sizes[strings.TrimPrefix(part, filepath.Clean(f.dir)+"/")] = stat.Size()
		}
	}
	return sizes
}

// missingBytes returns how much shorter the AOF is than when the record was written.
func (f dataFiles) missingBytes(past record) (missing int64) {
	for name, size := range f.logSizes() {
		missing += max(0, past.Sizes[name]-size)
	}
	return past.Missing + missing
}
