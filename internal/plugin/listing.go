package plugin

import (
	"cmp"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

// timeWithMillis is RFC 3339, and as exact as an archive.
const timeWithMillis = "2006-01-02T15:04:05.000Z07:00"

// storeListing is what `backups` prints for one store.
type storeListing struct {
	Endpoint string `json:"endpoint,omitempty"`
	Bucket   string `json:"bucket"`
	Prefix   string `json:"prefix,omitempty"`
	// Backups are oldest first.
	Backups  []listedBackup            `json:"backups"`
	Archives []backupapi.ListedArchive `json:"archives"`
	Problems []string                  `json:"problems,omitempty"`
}

// listedBackup adds what only a backup's RedisBackup knows, if that still exists.
type listedBackup struct {
	backupapi.ListedBackup
	RedisBackup string `json:"redisBackup,omitempty"`
	// Verification is the reason of its condition Verified.
	Verification string `json:"verification,omitempty"`
}

func newStoreListing(s3 v1beta2.S3Location, lines []backupapi.ListingLine, known backupResources, wanted backupFilter) storeListing {
	listing := storeListing{Endpoint: s3.Endpoint, Bucket: s3.Bucket, Prefix: s3.Prefix, Backups: []listedBackup{}, Archives: []backupapi.ListedArchive{}}
	byFolder := map[string]*v1beta2.RedisBackup{}
	for i := range known.backups {
		byFolder[known.backups[i].Status.Folder] = &known.backups[i]
	}
	for _, line := range lines {
		switch {
		case line.Backup != nil:
			backup := listedBackup{ListedBackup: *line.Backup}
			if resource := byFolder[backup.Folder]; resource != nil {
				backup.Source = cmp.Or(backup.Source, sourceName(resource.Spec.Source))
				backup.RedisBackup, backup.Verification = resource.Name, resource.Verification().Reason
			}
			if wanted.matchesBackup(backup.ListedBackup) {
				listing.Backups = append(listing.Backups, backup)
			}
		case line.Archive != nil:
			if wanted.matchesSource(line.Archive.Source) && wanted.matchesSchedule(path.Base(line.Archive.Folder)) {
				listing.Archives = append(listing.Archives, *line.Archive)
			}
		default:
			listing.Problems = append(listing.Problems, line.Problem)
		}
	}
	return listing
}

func (p *plugin) printListings(listings []storeListing) error {
	if p.output == formatJSON {
		return p.printJSON(listings)
	}
	for i, listing := range listings {
		text := listing.text()
		if i > 0 {
			text = "\n" + text
		}
		if err := p.print(text); err != nil {
			return err
		}
		for _, problem := range listing.Problems {
			p.say("warning: %s", problem)
		}
	}
	return nil
}

// text puts the newest backups and the archives last, where a terminal leaves them in view.
func (l storeListing) text() string {
	place := s3URL(v1beta2.S3Location{Bucket: l.Bucket, Prefix: l.Prefix})
	if l.Endpoint != "" {
		place += " at " + l.Endpoint
	}
	paragraphs := []string{fmt.Sprintf("%s: %s, %s", place, count(len(l.Backups), "backup"), count(len(l.Archives), "archive"))}
	if len(l.Backups) > 0 {
		paragraphs = append(paragraphs, table(l.backupRows()))
	}
	if len(l.Archives) > 0 {
		paragraphs = append(paragraphs, table(l.archiveRows()))
	}
	return strings.Join(paragraphs, "\n\n")
}

func (l storeListing) backupRows() [][]string {
	rows := [][]string{{"SOURCE", "TIME", "KEYS", "SIZE", "SHARDS", "ENGINE", "VERIFICATION", "FOLDER"}}
	for _, b := range l.Backups {
		rows = append(rows, []string{
			b.Source, utc(b.Started), humanize.Comma(b.Keys), size(&b.Bytes), strconv.Itoa(int(b.Shards)), b.Engine,
			strings.TrimPrefix(b.Verification, "Verification"), b.Folder,
		})
	}
	return rows
}

// archiveRows has a row for each span, and an archive's last flush in its last row.
func (l storeListing) archiveRows() [][]string {
	rows := [][]string{{"SOURCE", "RECOVERABLE FROM", "TO", "LAST FLUSH", "FOLDER"}}
	for _, archive := range l.Archives {
		spans := archive.Spans
		if len(spans) == 0 {
			spans = []backupapi.Span{{}}
		}
		for i, span := range spans {
			var flush string
			if i == len(spans)-1 && !archive.LastFlush.IsZero() {
				flush = archive.LastFlush.UTC().Format(timeWithMillis)
			}
			rows = append(rows, []string{archive.Source, utc(span.From), utc(span.To), flush, archive.Folder})
		}
	}
	return rows
}

// utc returns a time as `restore --time` takes it, or "" for the zero time.
func utc(moment time.Time) string {
	if moment.IsZero() {
		return ""
	}
	return moment.UTC().Format(time.RFC3339)
}

func count(number int, noun string) string {
	if number != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(number)) + " " + noun
}
