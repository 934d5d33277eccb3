package datadir

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// The files of a restore in place. None has a name by which it would be taken for the server's data.
const (
	restoreFileName   = ".restore-in-place.json"
	restoreFileFormat = 1
	restoreFolderName = ".restore-in-place"
	// DownloadName is the AOF that has been received, and VerifiedName the snapshot that a server has made of it.
	DownloadName = "download"
	VerifiedName = "verified"
)

// roomCheckInterval is how many bytes of a download are written between two looks at the free space.
const roomCheckInterval = 4 << 20

// RestoreFile is the content of .restore-in-place.json. Every later release must read it, so fields are only ever added.
type RestoreFile struct {
	Format int `json:"format"`
	agentapi.RestoreStatus
	// Shard is nil on a pod that has received none, and so is to start empty.
	Shard *agentapi.RestoreShard `json:"shard,omitempty"`
	// AsideFolder is where the commit puts the old data, and IsSetAside means that all of it is there.
	AsideFolder string `json:"asideFolder,omitempty"`
	IsSetAside  bool   `json:"isSetAside,omitempty"`
}

// ReadRestore returns the zero value if the file is absent.
func (d Dir) ReadRestore() (file RestoreFile, err error) {
	content, err := os.ReadFile(filepath.Join(d.Path, restoreFileName))
	if errors.Is(err, fs.ErrNotExist) {
		return file, nil
	}
	if err == nil {
		err = json.Unmarshal(content, &file)
	}
	return file, err
}

// WriteRestore replaces the file atomically. It and all earlier renames in the data directory then outlast a power loss.
func (d Dir) WriteRestore(file RestoreFile) error {
	file.Format = restoreFileFormat
	content, err := json.Marshal(file)
	if err != nil {
		return err
	}
	if err := renameio.WriteFile(filepath.Join(d.Path, restoreFileName), content, 0o644, renameio.WithTempDir(d.Path)); err != nil {
		return err
	}
	if dir, err := os.Open(d.Path); err == nil {
		_ = dir.Sync() // Some file systems cannot.
		_ = dir.Close()
	}
	return nil
}

// RestoreFolder returns the folder of DownloadName and VerifiedName.
func (d Dir) RestoreFolder() string { return filepath.Join(d.Path, restoreFolderName) }

// NoRoomError says that a download would fill the volume.
type NoRoomError struct{ Free, Needed int64 }

func (e NoRoomError) Error() string {
	return fmt.Sprintf("its volume has %s free, and needs %s: make it larger", humanize.IBytes(uint64(e.Free)), humanize.IBytes(uint64(e.Needed)))
}

// Download writes DownloadName into an empty RestoreFolder, and leaves reserve bytes of the volume free. The data has at
// least minSize bytes. length is called once the data has ended, and returns the size to which the file is cut.
func (d Dir) Download(data io.Reader, minSize, reserve int64, length func() (int64, error)) (err error) {
	if err := errors.Join(os.RemoveAll(d.RestoreFolder()), os.Mkdir(d.RestoreFolder(), 0o750)); err != nil {
		return err
	}
	file, err := os.Create(filepath.Join(d.RestoreFolder(), DownloadName))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()

	var size int64
	for isAtEnd := false; !isAtEnd; {
		needed := reserve + minFreeSpace + max(minSize-size, roomCheckInterval)
		if free, err := FreeSpace(d.Path); err == nil && free < needed {
			return NoRoomError{Free: free + size, Needed: needed + size}
		}
		written, err := io.CopyN(file, data, roomCheckInterval)
		if isAtEnd = errors.Is(err, io.EOF); err != nil && !isAtEnd {
			return err
		}
		size += written
	}
	end, err := length()
	if err != nil || end < minSize || end > size {
		return errors.Join(errors.New("the data is incomplete"), err)
	}
	return errors.Join(file.Truncate(end), file.Sync())
}

// RemoveDownload leaves only VerifiedName in the RestoreFolder.
func (d Dir) RemoveDownload() error {
	entries, err := os.ReadDir(d.RestoreFolder())
	for _, entry := range entries {
		if entry.Name() != VerifiedName {
			err = errors.Join(err, os.RemoveAll(filepath.Join(d.RestoreFolder(), entry.Name())))
		}
	}
	return err
}

// InstallVerified makes VerifiedName the data of a directory that has none. It does nothing if that has been done.
func (d Dir) InstallVerified() error {
	name := d.RDBName
	if d.AOFOn {
		name = d.AOFName // A snapshot is a valid start of an AOF.
	}
	err := os.Rename(filepath.Join(d.RestoreFolder(), VerifiedName), filepath.Join(d.Path, name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
