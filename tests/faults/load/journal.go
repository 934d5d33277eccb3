package load

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// Variables that make the writer program follow the routes in a Journal's folder, and name the node that it runs on.
const (
	EnvJournal = "JOURNAL"
	EnvNode    = "NODE"
)

// Route is one client's way to one group or shard.
type Route struct {
	Instance string
	Shard    int
	// Tag is the hash tag that puts a key into the shard.
	Tag    string
	Target Target
	// Direct is true if the target is one server's own address.
	Direct bool
	// UsesRegister makes the client read and set one key that it shares with the others.
	UsesRegister bool
}

// Write is an acknowledged write, which set one bit of a key, or else an Access.
type Write struct {
	Ack
	Instance string
	Shard    int
	Direct   bool
	// Client is the node that sent the write, Via the address of its route, and Server the host that acknowledged it.
	Client string
	Via    string
	Server string
	// Term is the server's replication ID, which changes with each promotion.
	Term string
	Key  string
	Bit  int64

	Access *Access `json:",omitempty"`
}

// IsIn reports whether a value of the write's key has the write.
func (w Write) IsIn(value []byte) bool {
	return w.Bit/8 < int64(len(value)) && value[w.Bit/8]&(0x80>>(w.Bit%8)) != 0
}

// Journal is a folder that a test shares with a writer on each node. The test puts the routes there, and the writers
// append each acknowledged write. So a history takes none of a writer's memory, and outlives a partition or its node.
type Journal struct {
	Folder string
	// offsets says how much of each file has been read.
	offsets map[string]int64
}

func (j *Journal) routesFile() string { return filepath.Join(j.Folder, "routes.json") }

// SetRoutes replaces the routes of all writers.
func (j *Journal) SetRoutes(routes []Route) error {
	text, err := json.Marshal(routes)
	if err != nil {
		return err
	}
	draft := j.routesFile() + ".new"
	if err := os.WriteFile(draft, text, 0o644); err != nil {
		return err
	}
	return os.Rename(draft, j.routesFile())
}

func (j *Journal) routes() (routes []Route, err error) {
	text, err := os.ReadFile(j.routesFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	err = json.Unmarshal(text, &routes)
	return routes, err
}

// create starts a file for one life of a writer, so that a line cut short by a power loss is always a file's last.
func (j *Journal) create(node string) (*os.File, error) {
	name := node + "-" + time.Now().UTC().Format("150405.000") + ".jsonl"
	return os.OpenFile(filepath.Join(j.Folder, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL|os.O_APPEND, 0o644)
}

// ReadNew returns the writes that were appended since the last call.
func (j *Journal) ReadNew() ([]Write, error) {
	paths, err := filepath.Glob(filepath.Join(j.Folder, "*.jsonl"))
	if err != nil {
		return nil, err
	}
	if j.offsets == nil {
		j.offsets = map[string]int64{}
	}
	var writes []Write
	for _, path := range paths {
		text, err := readFrom(path, j.offsets[path])
		if err != nil {
			return nil, err
		}
		wholeLines := text[:bytes.LastIndexByte(text, '\n')+1]
		j.offsets[path] += int64(len(wholeLines))
		for line := range bytes.Lines(wholeLines) {
			var write Write
			if err := json.Unmarshal(line, &write); err != nil {
				return nil, err
			}
			writes = append(writes, write)
		}
	}
	return writes, nil
}

func readFrom(path string, offset int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return nil, err
	}
	return io.ReadAll(file)
}
