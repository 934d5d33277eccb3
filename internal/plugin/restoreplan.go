package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// This file works out what `restore` would bring back. The operator checks it all again.

const (
	// archiveDelay is how long a write may take to reach an archive that keeps up.
	archiveDelay = 10 * time.Second
	// spanRounding is how much longer a span may be at each end than it is listed.
	spanRounding = time.Second
)

// restorePlan is the spec of a RedisRestore, and what it means for people.
type restorePlan struct {
	spec v1beta2.RedisRestoreSpec
	// data says what comes back, and moment from when. moment is zero if that is not known.
	data     string
	moment   time.Time
	warnings []string
}

func (p *plugin) planRestore(ctx context.Context, in instance, o restoreOptions) (restorePlan, error) {
	plan := restorePlan{spec: v1beta2.RedisRestoreSpec{Target: v1beta2.BackupSource{Kind: in.kind(), Name: in.GetName()}, From: o.from}}
	if _, err := o.from.ParseTime(); err != nil {
		return plan, fmt.Errorf("--time %q is not in RFC 3339 with a zone, such as 2027-03-01T14:05:00Z or 2027-03-01T15:05:00+01:00", o.from.Time)
	}
	var err error
	switch {
	case o.s3.Prefix != "":
		err = p.planFromFolder(ctx, &plan, o)
	case o.s3 != (v1beta2.S3Location{}):
		err = errors.New("the flags for a store need --folder, which `kubectl redis backups` prints")
	case o.from.BackupName != "":
		err = p.planFromBackup(ctx, &plan)
	case o.from.NamesMoment():
		err = p.planFromSchedule(ctx, &plan, o)
	default:
		err = errors.New("say what to restore with --backup, --time, --before-last-flush or --folder. `kubectl redis backups` lists what there is")
	}
	if err != nil {
		return plan, err
	}
	plan.spec.Job = o.job.overlay(plan.spec.Job)
	return plan, plan.spec.Validate().ToAggregate()
}

func (p *plugin) planFromBackup(ctx context.Context, plan *restorePlan) error {
	backup := &v1beta2.RedisBackup{}
	if err := p.client.Get(ctx, client.ObjectKey{Name: plan.spec.From.BackupName}, backup); err != nil {
		return err
	}
	if !backup.Completed() {
		return fmt.Errorf("redisbackup/%s cannot be restored: %s", backup.Name, conditions(backup.Status.Conditions).summary())
	}
	if result := backup.Verification(); result.Status == metav1.ConditionFalse {
		plan.warnings = append(plan.warnings, result.Message)
	}
	plan.spec.Job = backup.Spec.Job
	status := backup.Status
	return plan.describeBackup(backupapi.ListedBackup{
		Source: sourceName(backup.Spec.Source), Started: cmp.Or(status.StartTime, &backup.CreationTimestamp).Time,
		Keys: status.Keys, Bytes: status.Bytes, Shards: status.Shards, Engine: status.Engine,
	})
}

// planFromSchedule reads the archive itself. The schedule's status is some seconds behind, and may lack the very flush
// that is to be undone.
func (p *plugin) planFromSchedule(ctx context.Context, plan *restorePlan, o restoreOptions) error {
	schedule, err := p.scheduleToRestore(ctx, plan.spec.Target, o.from.ScheduleName, hasArchive)
	if err != nil {
		return err
	}
	if schedule == nil {
		return fmt.Errorf("%s %s has no RedisBackupSchedule with continuous: true. Restore a backup with --backup, or name an archive with --schedule or --folder",
			plan.spec.Target.Kind, plan.spec.Target.Name)
	}
	plan.spec.From.ScheduleName, plan.spec.Job = schedule.Name, schedule.Spec.Job
	store := storeToList{spec: schedule.Spec.RedisBackupSpec, annotations: schedule.Annotations}
	store.spec.S3 = k8sutils.ArchiveLocation(schedule)
	return p.describeStored(ctx, plan, store, o.job)
}

func hasArchive(schedule v1beta2.RedisBackupSchedule) bool {
	return schedule.Spec.Continuous || schedule.Status.ArchiveFolder != ""
}

func (p *plugin) planFromFolder(ctx context.Context, plan *restorePlan, o restoreOptions) error {
	store := storeToList{spec: v1beta2.RedisBackupSpec{Source: plan.spec.Target, S3: o.s3}}
	if o.s3.Bucket == "" {
		schedule, err := p.scheduleToRestore(ctx, plan.spec.Target, o.from.ScheduleName, func(v1beta2.RedisBackupSchedule) bool { return true })
		if err != nil {
			return err
		}
		if schedule == nil {
			return fmt.Errorf("%s %s has no RedisBackupSchedule: name the folder's store with --bucket", plan.spec.Target.Kind, plan.spec.Target.Name)
		}
		store.spec.S3, store.spec.Job, store.annotations = overlayStore(schedule.Spec.S3, o.s3), schedule.Spec.Job, schedule.Annotations
	}
	plan.spec.From.ScheduleName, plan.spec.From.S3, plan.spec.Job = "", &store.spec.S3, store.spec.Job
	return p.describeStored(ctx, plan, store, o.job)
}

// scheduleToRestore returns the schedule with a name or, with none, the target's only one that suits. It may return nil.
func (p *plugin) scheduleToRestore(ctx context.Context, target v1beta2.BackupSource, name string, suits func(v1beta2.RedisBackupSchedule) bool) (*v1beta2.RedisBackupSchedule, error) {
	if name != "" {
		schedule := &v1beta2.RedisBackupSchedule{}
		return schedule, p.client.Get(ctx, client.ObjectKey{Name: name}, schedule)
	}
	var all v1beta2.RedisBackupScheduleList
	if err := p.client.List(ctx, &all); err != nil {
		return nil, err
	}
	found := slices.DeleteFunc(all.Items, func(s v1beta2.RedisBackupSchedule) bool { return s.Spec.Source != target || !suits(s) })
	switch len(found) {
	case 0:
		return nil, nil
	case 1:
		return &found[0], nil
	default:
		return nil, fmt.Errorf("%s %s has several schedules, such as %s and %s: choose one with --schedule", target.Kind, target.Name, found[0].Name, found[1].Name)
	}
}

// describeStored lists the folder. A user who may not do that can still restore, with a warning.
func (p *plugin) describeStored(ctx context.Context, plan *restorePlan, store storeToList, job jobOptions) error {
	asked := time.Now()
	for {
		lines, err := p.listStore(ctx, store, job, listTimeout)
		if apierrors.IsForbidden(err) || errors.Is(err, errNoImage) {
			plan.data = "not known"
			plan.moment, _ = plan.spec.From.ParseTime()
			plan.warnings = append(plan.warnings, "The store was not read: "+err.Error())
			return nil
		}
		if err != nil {
			return fmt.Errorf("reading %s: %w", s3URL(store.spec.S3), err)
		}
		listing := newStoreListing(store.spec.S3, lines, backupResources{}, backupFilter{})
		isCatchingUp := len(listing.Archives) == 1 && mayStillArrive(listing.Archives[0], plan.spec.From, asked)
		if !isCatchingUp || time.Since(asked) > archiveDelay {
			return plan.describeListing(listing)
		}
	}
}

// mayStillArrive reports whether an archive is live, and has yet to reach the wanted time. For the last flush that is
// when the user asked.
func mayStillArrive(archive backupapi.ListedArchive, from v1beta2.RestoreSource, asked time.Time) bool {
	if len(archive.Spans) == 0 || !from.NamesMoment() {
		return false
	}
	end := archive.Spans[len(archive.Spans)-1].To
	wanted, _ := from.ParseTime()
	wanted = cmp.Or(wanted, asked)
	return end.Before(wanted) && wanted.Sub(end) < 2*archiveDelay
}

func (plan *restorePlan) describeListing(listing storeListing) error {
	place := s3URL(v1beta2.S3Location{Bucket: listing.Bucket, Prefix: listing.Prefix})
	isArchive := len(listing.Archives) == 1 && listing.Archives[0].Folder == strings.Trim(listing.Prefix, "/")
	switch {
	case isArchive && plan.spec.From.NamesMoment():
		return plan.describeArchive(listing.Archives[0])
	case isArchive:
		return fmt.Errorf("%s is an archive: give --time or --before-last-flush. %s", place, backupapi.DescribeSpans(listing.Archives[0].Spans))
	case len(listing.Backups) == 0 && len(listing.Problems) > 0:
		return errors.New(listing.Problems[0])
	case plan.spec.From.NamesMoment():
		return fmt.Errorf("%s is not the folder of an archive, which --time and --before-last-flush need", place)
	case len(listing.Backups) != 1:
		return fmt.Errorf("%s holds %s: give the folder of one, which `kubectl redis backups` prints", place, count(len(listing.Backups), "backup"))
	default:
		return plan.describeBackup(listing.Backups[0].ListedBackup)
	}
}

func (plan *restorePlan) describeBackup(backup backupapi.ListedBackup) error {
	if backup.Shards > 1 && plan.spec.Target.Kind != v1beta2.KindRedisCluster {
		return fmt.Errorf("the backup has %d shards, so only a RedisCluster can restore it", backup.Shards)
	}
	plan.data = fmt.Sprintf("%s keys, %s, written by %s", humanize.Comma(backup.Keys), size(&backup.Bytes), backup.Engine)
	plan.moment = backup.Started
	plan.noteSource(backup.Source)
	return nil
}

func (plan *restorePlan) describeArchive(archive backupapi.ListedArchive) error {
	plan.noteSource(archive.Source)
	if plan.spec.From.BeforeLastFlush {
		if archive.LastFlush.IsZero() {
			return fmt.Errorf("the archive holds no FLUSHALL or FLUSHDB. %s", backupapi.DescribeSpans(archive.Spans))
		}
		plan.data, plan.moment = "as it was just before the last FLUSHALL or FLUSHDB", archive.LastFlush
		return nil
	}
	plan.data = "as it was at that time"
	plan.moment, _ = plan.spec.From.ParseTime()
	isCovered := slices.ContainsFunc(archive.Spans, func(span backupapi.Span) bool {
		return plan.moment.After(span.From.Add(-spanRounding)) && plan.moment.Before(span.To.Add(spanRounding))
	})
	if !isCovered {
		return fmt.Errorf("the archive does not cover %s. %s", utc(plan.moment), backupapi.DescribeSpans(archive.Spans))
	}
	return nil
}

func (plan *restorePlan) noteSource(source string) {
	if source != "" && source != sourceName(plan.spec.Target) {
		plan.warnings = append(plan.warnings, "This is the data of another instance, "+source)
	}
}

// text is what the user is asked to agree to. now is the instance as it is.
func (plan *restorePlan) text(in instance, now report) string {
	var moment string
	if !plan.moment.IsZero() {
		moment = fmt.Sprintf("%s (%s)", plan.moment.UTC().Format(timeWithMillis), humanize.Time(plan.moment))
	}
	target := fmt.Sprintf("%s %s/%s", in.kind(), in.GetNamespace(), in.GetName())
	if keys, isKnown := now.keys(); isKnown {
		target += fmt.Sprintf(", which has %s keys now", humanize.Comma(keys))
	}
	lines := []string{
		table([][]string{{"Restore:", target}, {"From:", plan.spec.From.String()}, {"Time:", moment}, {"Data:", plan.data}}),
		"",
		"The instance goes on serving during the download, and then stops for the switch. Its present data, with every",
		"write since that time, is set aside. Services, addresses and passwords stay.",
	}
	for _, warning := range plan.warnings {
		lines = append(lines, "Warning: "+warning)
	}
	return strings.Join(lines, "\n")
}

// keys adds up those of the primaries.
func (r report) keys() (total int64, isKnown bool) {
	for _, s := range r.Shards {
		for _, m := range s.Members {
			if m.Pod != s.Primary {
				continue
			}
			if m.Keys == nil {
				return 0, false
			}
			total, isKnown = total+*m.Keys, true
		}
	}
	return total, isKnown
}
