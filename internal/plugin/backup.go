package plugin

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

type backupOptions struct {
	name, schedule string
	s3             v1beta2.S3Location
	timeout        time.Duration
}

func (p *plugin) backupCommand() *cobra.Command {
	var o backupOptions
	command := p.onInstance(&cobra.Command{
		Use:   "backup [KIND/]NAME",
		Short: "Take a backup now",
		Long: "Take a backup now. Without --bucket it goes to the S3 location of the instance's RedisBackupSchedule,\n" +
			"whose retention does not apply to it.",
	}, 0, func(ctx context.Context, in instance, _ []string) error { return p.backup(ctx, in, o) })
	flags := command.Flags()
	flags.StringVar(&o.name, "name", "", "Name of the RedisBackup; generated if empty")
	flags.StringVar(&o.schedule, "schedule", "", "The RedisBackupSchedule whose S3 location to use, if the instance has several")
	flags.StringVar(&o.s3.Prefix, "prefix", "", "The folder within the bucket")
	addStoreFlags(command, &o.s3)
	completeFlag(command, "schedule", completer{p}.completeKind(v1beta2.KindRedisBackupSchedule))
	command.MarkFlagsMutuallyExclusive("schedule", "bucket")
	addTimeoutFlag(command, &o.timeout, time.Hour)
	p.addOutputFlag(command, "the finished RedisBackup")
	return command
}

func (p *plugin) backup(ctx context.Context, in instance, o backupOptions) (err error) {
	if in.kind() == v1beta2.KindRedisSentinel {
		return fmt.Errorf("%s holds no data: back up its RedisReplication", in)
	}
	backup := &v1beta2.RedisBackup{
		ObjectMeta: metav1.ObjectMeta{Name: o.name},
		Spec:       v1beta2.RedisBackupSpec{Source: v1beta2.BackupSource{Kind: in.kind(), Name: in.GetName()}, S3: o.s3},
	}
	if o.name == "" {
		backup.GenerateName = in.GetName() + "-"
	}
	if o.s3.Bucket == "" {
		if backup.Spec, err = p.scheduledSpec(ctx, backup.Spec.Source, o); err != nil {
			return err
		}
	}
	if errs := backup.Spec.Validate(); len(errs) > 0 {
		return errs.ToAggregate()
	}
	if err := p.client.Create(ctx, backup); err != nil {
		return err
	}
	p.say("Created redisbackup/%s", backup.Name)
	err = p.follow(ctx, o.timeout, func(ctx context.Context) (progress, error) {
		if err := p.client.Get(ctx, client.ObjectKeyFromObject(backup), backup); err != nil {
			return progress{}, err
		}
		status := backup.Status
		text := conditions(status.Conditions).summary()
		if status.Bytes > 0 {
			text += fmt.Sprintf(" (%s read, %d of %d shards stored)", status.Size, status.ShardsDone, status.Shards)
		}
		return progress{done: backup.Completed(), text: text}, conditions(status.Conditions).stall()
	})
	if err != nil {
		return err
	}
	if p.output == formatJSON {
		backup.SetGroupVersionKind(v1beta2.GroupVersion.WithKind(v1beta2.KindRedisBackup))
		backup.ManagedFields = nil
		return p.printJSON(backup)
	}
	return p.print(fmt.Sprintf("redisbackup/%s holds %d keys (%s) in s3://%s/%s",
		backup.Name, backup.Status.Keys, backup.Status.Size, backup.Spec.S3.Bucket, backup.Status.Folder))
}

// scheduledSpec returns the spec that the source's schedule gives its backups, with the flags laid over it.
func (p *plugin) scheduledSpec(ctx context.Context, source v1beta2.BackupSource, o backupOptions) (none v1beta2.RedisBackupSpec, err error) {
	var all v1beta2.RedisBackupScheduleList
	if err := p.client.List(ctx, &all); err != nil {
		return none, err
	}
	var found []string
	var specs []v1beta2.RedisBackupSpec
	for _, schedule := range all.Items {
		if schedule.Spec.Source == source && (o.schedule == "" || o.schedule == schedule.Name) {
			found = append(found, schedule.Name)
			specs = append(specs, schedule.Spec.RedisBackupSpec)
		}
	}
	switch {
	case len(found) == 0 && o.schedule != "":
		return none, fmt.Errorf("%s %s has no RedisBackupSchedule named %q", source.Kind, source.Name, o.schedule)
	case len(found) == 0:
		return none, fmt.Errorf("%s %s has no RedisBackupSchedule: name an S3 bucket with --bucket", source.Kind, source.Name)
	case slices.ContainsFunc(specs, func(other v1beta2.RedisBackupSpec) bool { return other.S3 != specs[0].S3 }):
		return none, fmt.Errorf("the schedules %s use different S3 locations: choose one with --schedule", strings.Join(found, ", "))
	}
	spec := specs[0]
	spec.S3 = overlayStore(spec.S3, o.s3)
	return spec, nil
}
