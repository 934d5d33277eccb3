package backupapi

import (
	"context"
	"path"
	"strings"
	"time"
)

// archivesFolder holds a folder for each schedule, beside the namespace's backups. No backup can have this name.
const archivesFolder = "_archive"

// ArchiveFolder returns where a schedule's archive is.
func ArchiveFolder(prefix, namespace, schedule string) string {
	return strings.TrimPrefix(path.Join("/", prefix, namespace, archivesFolder, schedule), "/")
}

// BasesPrefix returns how the keys of the backups start that belong to an archive.
func BasesPrefix(archiveFolder string) string {
	archives, schedule := path.Split(archiveFolder)
	return strings.TrimSuffix(archives, archivesFolder+"/") + schedule + "-"
}

// DueFormat is the format of the time that follows a schedule's name in the names of its backups.
const DueFormat = "20060102-150405"

// IsScheduledName reports whether a backup is named after a schedule and a time. A random suffix may follow.
func IsScheduledName(backup, schedule string) bool {
	rest, hasPrefix := strings.CutPrefix(backup, schedule+"-")
	_, err := time.Parse(DueFormat, rest[:min(len(rest), len(DueFormat))])
	return hasPrefix && err == nil
}

// An archiver reads HorizonFile in HorizonDir. It holds the name of the oldest backup within retention, and is empty
// until retention has reached a limit. The stream from before that backup is deleted.
const (
	HorizonDir  = "/etc/redis-archive"
	HorizonFile = "horizon"
)

// Moment says what to restore from an archive. It is the zero value for a backup.
type Moment struct {
	Time            time.Time `json:"time,omitzero"`
	BeforeLastFlush bool      `json:"beforeLastFlush,omitempty"`
}

// IsZero reports whether no moment is named.
func (m Moment) IsZero() bool { return m.Time.IsZero() && !m.BeforeLastFlush }

// Span is a stretch of time that can be restored.
type Span struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// ArchiveReport is how an archiver is doing.
type ArchiveReport struct {
	// HasReadStore is false until Spans and LastFlush are known.
	HasReadStore bool `json:"hasReadStore,omitempty"`
	// Spans are the newest MaxSpans, oldest first.
	Spans     []Span    `json:"spans,omitempty"`
	LastFlush time.Time `json:"lastFlush,omitzero"`
	// Lag is the age of the newest moment at which the store had the whole stream.
	Lag time.Duration `json:"lag"`
	// NeedsBaseSince is set while the stream that began then has no backup to start from. Gap says why it began.
	NeedsBaseSince time.Time `json:"needsBaseSince,omitzero"`
	Gap            string    `json:"gap,omitempty"`
	// IsBetweenGenerations means that the last stream has ended, and the next has not begun, as while slots move.
	IsBetweenGenerations bool `json:"isBetweenGenerations,omitempty"`
	// Problem is the last failure that has not ended.
	Problem string `json:"problem,omitempty"`
	// PruningProblem is the part of Problem that keeps old segments from being deleted.
	PruningProblem string `json:"pruningProblem,omitempty"`
}

// MaxSpans bounds a report, and the message of a refused restore.
const MaxSpans = 20

// ArchiveProgress asks the archiver at host.
func ArchiveProgress(ctx context.Context, host string) (ArchiveReport, error) {
	return fetch[ArchiveReport](ctx, host)
}
