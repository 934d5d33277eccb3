package backupapi

import (
	"path"
	"strings"
	"time"
)

// List prints what a folder and those below it hold. Its Report has the number of lines in Listed.
const List = "list"

// ListingLine is one line of JSON in the log of a List container. Exactly one field is set.
type ListingLine struct {
	Backup  *ListedBackup  `json:"backup,omitempty"`
	Archive *ListedArchive `json:"archive,omitempty"`
	// Problem says why a backup or an archive cannot be read.
	Problem string `json:"problem,omitempty"`
}

// ListedBackup is a complete backup in a store.
type ListedBackup struct {
	Folder string `json:"folder"`
	// Source is the instance, as KIND/NAME. It is empty if the release that wrote the backup did not record it.
	Source    string    `json:"source,omitempty"`
	Started   time.Time `json:"started"`
	Completed time.Time `json:"completed"`
	Keys      int64     `json:"keys"`
	Bytes     int64     `json:"bytes"`
	Shards    int32     `json:"shards"`
	Engine    string    `json:"engine"`
}

// Name returns that of the RedisBackup, from the folder PREFIX/NAMESPACE/NAME/RUN.
func (b ListedBackup) Name() string { return path.Base(path.Dir(b.Folder)) }

// ListedArchive is a continuous archive in a store.
type ListedArchive struct {
	Folder string `json:"folder"`
	// Source is that of the backup which its newest span starts from.
	Source string `json:"source,omitempty"`
	// Spans are oldest first.
	Spans     []Span    `json:"spans"`
	LastFlush time.Time `json:"lastFlush,omitzero"`
}

// IsArchiveFolder reports whether a folder is one that ArchiveFolder returns.
func IsArchiveFolder(folder string) bool { return path.Base(path.Dir(folder)) == archivesFolder }

// DescribeSpans returns a sentence about the newest MaxSpans of an archive's spans, for a refusal.
func DescribeSpans(spans []Span) string {
	var texts []string
	for _, span := range spans[max(0, len(spans)-MaxSpans):] {
		texts = append(texts, span.From.Format(time.RFC3339)+" to "+span.To.Format(time.RFC3339))
	}
	if len(texts) == 0 {
		return "It can restore no time yet."
	}
	return "It can restore " + strings.Join(texts, ", ") + "."
}
