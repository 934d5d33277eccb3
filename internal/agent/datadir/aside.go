package datadir

import (
	"cmp"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const (
	// asidePrefix starts the name of each set-aside folder. The time follows, so the names sort by age.
	asidePrefix = "set-aside-"
	// asideNoteName is the file in which a folder says how many writes it holds that the primary lacked.
	asideNoteName   = "set-aside.json"
	asideNoteFormat = 1
	// maxAsideFolders is how many set-aside folders a volume keeps.
	maxAsideFolders = 5
	// minFreeSpace is the least free space, in bytes, that set-aside folders must leave on the volume.
	minFreeSpace = 4 << 20
)

// asideNote is the content of asideNoteName. Every later release must read it, so fields are only ever added.
type asideNote struct {
	Format    int   `json:"format"`
	LostBytes int64 `json:"lostBytes"`
}

// NewAsideFolder creates an empty set-aside folder and returns its path.
func (d Dir) NewAsideFolder() (string, error) {
	return os.MkdirTemp(d.Path, asidePrefix+time.Now().UTC().Format("20060102-150405.000-"))
}

// SetAside moves entries of the data directory into a new set-aside folder, and returns that folder. lostBytes is
// at most how many bytes of writes only they hold.
func (d Dir) SetAside(entries []string, lostBytes int64) (string, error) {
	folder, err := d.NewAsideFolder()
	if err != nil {
		return "", err
	}
	if err := moveInto(folder, entries); err != nil {
		return folder, err
	}
	// A full disk must not keep the server from starting. A folder with no note is taken to hold unique writes.
	_ = WriteAsideNote(folder, lostBytes)
	return folder, nil
}

// SetAllAside moves the snapshots, the AOFs and the history file into a new set-aside folder, and returns that folder.
func (d Dir) SetAllAside(lostBytes int64) (string, error) {
	return d.SetAside(d.allEntries(), lostBytes)
}

// MoveAllInto moves the same into a given folder. It may be cut short and repeated.
func (d Dir) MoveAllInto(folder string) error {
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	return moveInto(folder, d.allEntries())
}

func (d Dir) allEntries() []string {
	return slices.Concat(d.snapshots(), d.aofEntries(), Glob(d.Path, historyName))
}

func moveInto(folder string, entries []string) error {
	for _, entry := range entries {
		if err := os.Rename(entry, filepath.Join(folder, filepath.Base(entry))); err != nil {
			return err
		}
	}
	return nil
}

// WriteAsideNote records that a folder holds up to lostBytes of writes which the primary lacked.
func WriteAsideNote(folder string, lostBytes int64) error {
	content, err := json.Marshal(asideNote{Format: asideNoteFormat, LostBytes: lostBytes})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, asideNoteName), content, 0o644)
}

// readAsideNote returns the zero note for a folder that has none.
func readAsideNote(folder string) (note asideNote) {
	if content, err := os.ReadFile(filepath.Join(folder, asideNoteName)); err == nil {
		_ = json.Unmarshal(content, &note)
	}
	return note
}

// AsideFolders lists the set-aside folders, oldest first.
func (d Dir) AsideFolders() []string {
	names, _ := fs.Glob(os.DirFS(d.Path), asidePrefix+"*")
	folders := make([]string, len(names))
	for i, name := range names {
		folders[i] = filepath.Join(d.Path, name)
	}
	return folders
}

// AsideCopies describes the folders that hold writes which the primary lacked, newest first.
func (d Dir) AsideCopies() (copies []agentapi.SetAside) {
	for _, folder := range slices.Backward(d.AsideFolders()) {
		if note := readAsideNote(folder); note.LostBytes > 0 {
			size := dataSizeOf(folder)
			copies = append(copies, agentapi.SetAside{Folder: folder, Size: size, LostBytes: note.LostBytes})
		}
	}
	return copies
}

// TrimAsideFolders keeps the folders from filling the volume, and returns those whose data it has deleted.
//
// A redundant folder, whose note says that the primary has all its writes, goes as soon as the server lacks the room to
// write all its files once more. Any other may hold unique writes, and loses its data only when the volume is about to
// be full. Its note then stays, so that the loss is still reported. Beyond maxAsideFolders, whole folders go: first the
// redundant ones, then the emptied ones, then the rest, each oldest first.
func (d Dir) TrimAsideFolders(freeSpace func(dir string) (int64, error)) (deleted []string, err error) {
	folders := d.AsideFolders()
	if len(folders) == 0 {
		return nil, nil
	}
	// If the newest folder has no data, it is still being filled, or its loss has yet to be reported. It does not count.
	if newest := len(folders) - 1; len(folders) > maxAsideFolders && dataSizeOf(folders[newest]) == 0 {
		folders = folders[:newest]
	}
	var redundant, emptied, unique []string
	liveSize := sizeOf(d.Path)
	for _, folder := range folders {
		liveSize -= sizeOf(folder)
		note := readAsideNote(folder)
		switch {
		case note.Format != 0 && note.LostBytes == 0:
			redundant = append(redundant, folder)
		case dataSizeOf(folder) == 0:
			emptied = append(emptied, folder)
		default:
			unique = append(unique, folder)
		}
	}

	excess := len(folders) - maxAsideFolders
	for _, folder := range slices.Concat(redundant, emptied, unique) {
		free, err := freeSpace(d.Path)
		if err != nil {
			return deleted, err
		}
		lacksRoomForRewrite := free < max(liveSize, minFreeSpace)
		isNearlyFull := free < max(liveSize/4, minFreeSpace)
		switch {
		case excess > 0, lacksRoomForRewrite && slices.Contains(redundant, folder):
			err = os.RemoveAll(folder)
			excess--
		case isNearlyFull && slices.Contains(unique, folder):
			err = deleteAllButNote(folder)
		default:
			continue
		}
		if err != nil {
			return deleted, err
		}
		deleted = append(deleted, folder)
	}
	return deleted, nil
}

// deleteAllButNote empties a folder. One that has no note gets one, which counts all its data as lost.
func deleteAllButNote(folder string) error {
	lostBytes := cmp.Or(readAsideNote(folder).LostBytes, dataSizeOf(folder))
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o700)); err != nil {
		return err
	}
	return WriteAsideNote(folder, lostBytes)
}

// dataSizeOf returns the size of a set-aside folder without its note.
func dataSizeOf(folder string) int64 {
	return sizeOf(folder) - sizeOf(filepath.Join(folder, asideNoteName))
}

// sizeOf returns the size of a file, or of all the files under a folder.
func sizeOf(path string) (size int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil //nolint:nilerr // What has just been deleted or cannot be read counts as empty.
		}
		if info, err := entry.Info(); err == nil {
			size += info.Size()
		}
		return nil
	})
	return size
}

// FreeSpace returns how many bytes can still be written to the volume that holds dir.
func FreeSpace(dir string) (int64, error) {
	var volume unix.Statfs_t
	err := unix.Statfs(dir, &volume)
	return int64(volume.Bavail) * int64(volume.Bsize), err //nolint:unconvert // The types differ between platforms.
}
