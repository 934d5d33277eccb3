package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/backupapi"
)

type backupsOptions struct {
	schedule string
	s3       v1beta2.S3Location
	job      jobOptions
	timeout  time.Duration
}

func (p *plugin) backupsCommand() *cobra.Command {
	var o backupsOptions
	command := &cobra.Command{
		Use:   "backups [[KIND/]NAME]",
		Short: "List the backups and archives that a store holds",
		Long: "List the backups and archives that a store holds: those of an instance, of a --schedule, or of the namespace.\n" +
			"The stores are those of the RedisBackupSchedules and RedisBackups. If these are gone, name one with --bucket.\n" +
			"A short Job reads the store, so it need not be reachable from here.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{p}.completeInstance,
		RunE:              func(command *cobra.Command, args []string) error { return p.backups(command.Context(), args, o) },
	}
	flags := command.Flags()
	flags.StringVar(&o.schedule, "schedule", "", "List only what this RedisBackupSchedule has stored")
	flags.StringVar(&o.s3.Prefix, "prefix", "", "The s3.prefix that the backups were made with; with --bucket, any folder")
	addStoreFlags(command, &o.s3)
	p.addJobFlags(command, &o.job)
	flags.DurationVar(&o.timeout, "timeout", listTimeout, "How long to wait for each store; 0 for no limit")
	completeFlag(command, "schedule", completer{p}.completeKind(v1beta2.KindRedisBackupSchedule))
	p.addOutputFlag(command, "the list")
	return command
}

func (p *plugin) backups(ctx context.Context, args []string, o backupsOptions) error {
	if err := p.connect(); err != nil {
		return err
	}
	known, err := p.readBackupResources(ctx)
	if needsThem := o.s3.Bucket == ""; err != nil && (needsThem || !apierrors.IsForbidden(err)) {
		return err
	}
	wanted, err := p.backupFilterFor(args, o.schedule, known)
	if err != nil {
		return err
	}
	stores := []storeToList{{spec: v1beta2.RedisBackupSpec{S3: o.s3}}}
	if o.s3.Bucket == "" {
		stores = known.stores(wanted, o.s3, p.namespace)
	}
	if len(stores) == 0 {
		return fmt.Errorf("namespace %s has no RedisBackupSchedule or RedisBackup%s: name the store with --bucket, --endpoint and --credentials-secret",
			p.namespace, wanted.describe())
	}

	// A store that cannot be read hides no other.
	var failures []error
	listings := []storeListing{}
	for _, store := range stores {
		lines, err := p.listStore(ctx, store, o.job, o.timeout)
		if err != nil {
			failures = append(failures, fmt.Errorf("listing %s: %w", s3URL(store.spec.S3), err))
			continue
		}
		listings = append(listings, newStoreListing(store.spec.S3, lines, known, wanted))
	}
	return errors.Join(p.printListings(listings), errors.Join(failures...))
}

// backupFilter says whose backups to list. An empty field matches all.
type backupFilter struct{ kind, name, schedule string }

// backupFilterFor takes the name of an instance, which need not exist, or else that of a schedule.
func (p *plugin) backupFilterFor(args []string, schedule string, known backupResources) (wanted backupFilter, err error) {
	wanted.schedule = schedule
	if len(args) == 0 {
		return wanted, nil
	}
	if word, name, qualified := strings.Cut(args[0], "/"); qualified {
		if kind, _ := p.anyKindOf(word); kind == v1beta2.KindRedisBackupSchedule {
			return backupFilter{schedule: name}, nil
		}
		wanted.name = name
		wanted.kind, err = p.kindOf(word)
		return wanted, err
	}
	wanted.name = args[0]
	isSchedule := slices.ContainsFunc(known.schedules, func(s v1beta2.RedisBackupSchedule) bool { return s.Name == wanted.name })
	if isSchedule && len(known.stores(wanted, v1beta2.S3Location{}, p.namespace)) == 0 {
		return backupFilter{schedule: wanted.name}, nil
	}
	return wanted, nil
}

func (f backupFilter) describe() string {
	switch {
	case f.schedule != "":
		return fmt.Sprintf(" for the schedule %q", f.schedule)
	case f.name != "":
		return fmt.Sprintf(" for an instance named %q", f.name)
	default:
		return ""
	}
}

// matchesSource takes KIND/NAME. A source that is not known matches, since it may be the one.
func (f backupFilter) matchesSource(source string) bool {
	kind, name, isKnown := strings.Cut(source, "/")
	return !isKnown || cmp.Or(f.kind, kind) == kind && cmp.Or(f.name, name) == name
}

func (f backupFilter) matchesSchedule(schedule string) bool {
	return f.schedule == "" || f.schedule == schedule
}

func (f backupFilter) matchesBackup(backup backupapi.ListedBackup) bool {
	return f.matchesSource(backup.Source) && (f.schedule == "" || backupapi.IsScheduledName(backup.Name(), f.schedule))
}

func sourceName(source v1beta2.BackupSource) string { return source.Kind + "/" + source.Name }

// backupResources are those of the namespace.
type backupResources struct {
	schedules []v1beta2.RedisBackupSchedule
	// backups are newest first.
	backups []v1beta2.RedisBackup
}

func (p *plugin) readBackupResources(ctx context.Context) (backupResources, error) {
	var schedules v1beta2.RedisBackupScheduleList
	var backups v1beta2.RedisBackupList
	err := errors.Join(p.client.List(ctx, &schedules), p.client.List(ctx, &backups))
	slices.SortFunc(backups.Items, func(a, b v1beta2.RedisBackup) int { return b.CreationTimestamp.Compare(a.CreationTimestamp.Time) })
	return backupResources{schedules: schedules.Items, backups: backups.Items}, err
}

// storeToList is a folder, with the settings of the pods that have written to it.
type storeToList struct {
	spec        v1beta2.RedisBackupSpec
	annotations map[string]string
}

// stores returns the namespace's folder in each store that a matching schedule or complete backup names.
func (r backupResources) stores(wanted backupFilter, flags v1beta2.S3Location, namespace string) (stores []storeToList) {
	add := func(spec v1beta2.RedisBackupSpec, schedule string, annotations map[string]string) {
		spec.S3 = overlayStore(spec.S3, flags)
		spec.S3.Prefix = strings.TrimPrefix(path.Join("/", spec.S3.Prefix, namespace), "/")
		isListed := slices.ContainsFunc(stores, func(other storeToList) bool {
			return other.spec.S3.Endpoint == spec.S3.Endpoint && s3URL(other.spec.S3) == s3URL(spec.S3)
		})
		if wanted.matchesSource(sourceName(spec.Source)) && wanted.matchesSchedule(schedule) && !isListed {
			stores = append(stores, storeToList{spec: spec, annotations: annotations})
		}
	}
	for _, schedule := range r.schedules {
		add(schedule.Spec.RedisBackupSpec, schedule.Name, schedule.Annotations)
	}
	for _, backup := range r.backups {
		if backup.Completed() {
			add(backup.Spec, backup.Labels[v1beta2.LabelSchedule], backup.Annotations)
		}
	}
	return stores
}

func s3URL(s3 v1beta2.S3Location) string { return "s3://" + path.Join(s3.Bucket, s3.Prefix) }
