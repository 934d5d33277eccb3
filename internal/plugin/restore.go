package plugin

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

type restoreOptions struct {
	name string
	// from has the flags that name a resource or a moment, and s3 those that name a folder.
	from        v1beta2.RestoreSource
	s3          v1beta2.S3Location
	job         jobOptions
	yes, dryRun bool
	timeout     time.Duration
}

func (p *plugin) restoreCommand() *cobra.Command {
	var o restoreOptions
	command := p.onInstance(&cobra.Command{
		Use:   "restore [KIND/]NAME",
		Short: "Replace the data of a running instance with a backup, or with an earlier moment",
		Long: "Replace the data of a running instance with a backup, or with an earlier moment.\n" +
			"It shows what it will do and asks, before it creates a RedisRestore.",
		Example: "  kubectl redis restore store --before-last-flush\n" +
			"  kubectl redis restore store --time 2027-03-01T14:05:00Z\n" +
			"  kubectl redis restore store --backup nightly-20270301-030000\n" +
			"  kubectl redis restore store --folder FOLDER --bucket backups --credentials-secret s3-credentials",
	}, 0, func(ctx context.Context, in instance, _ []string) error { return p.restore(ctx, in, o) })
	flags := command.Flags()
	flags.StringVar(&o.name, "name", "", "Name of the RedisRestore; generated if empty")
	flags.StringVar(&o.from.BackupName, "backup", "", "The RedisBackup to restore")
	flags.StringVar(&o.from.Time, "time", "", "The moment to restore from a continuous archive, such as 2027-03-01T14:05:00Z")
	flags.BoolVar(&o.from.BeforeLastFlush, "before-last-flush", false, "Restore the moment before the last FLUSHALL or FLUSHDB from a continuous archive")
	flags.StringVar(&o.from.ScheduleName, "schedule", "", "The RedisBackupSchedule whose archive or store to use; by default the instance's")
	flags.StringVar(&o.s3.Prefix, "folder", "", "The folder of a backup or an archive, as 'kubectl redis backups' prints it")
	addStoreFlags(command, &o.s3)
	p.addJobFlags(command, &o.job)
	flags.BoolVarP(&o.yes, "yes", "y", false, "Do not ask")
	flags.BoolVar(&o.dryRun, "dry-run", false, "Only show what would be done")
	command.MarkFlagsMutuallyExclusive("backup", "time", "before-last-flush")
	command.MarkFlagsMutuallyExclusive("backup", "folder")
	command.MarkFlagsMutuallyExclusive("backup", "schedule", "bucket")
	completeFlag(command, "backup", completer{p}.completeKind(v1beta2.KindRedisBackup))
	completeFlag(command, "schedule", completer{p}.completeKind(v1beta2.KindRedisBackupSchedule))
	completeFlag(command, "time", cobra.NoFileCompletions)
	completeFlag(command, "folder", cobra.NoFileCompletions)
	addTimeoutFlag(command, &o.timeout, time.Hour)
	p.addOutputFlag(command, "the RedisRestore")
	return command
}

func (p *plugin) restore(ctx context.Context, in instance, o restoreOptions) error {
	if in.kind() == v1beta2.KindRedisSentinel {
		return fmt.Errorf("%s holds no data: restore its RedisReplication", in)
	}
	// A stalled instance may need just this. A paused one would be restored at some surprising time.
	if in.Paused() {
		return fmt.Errorf("%w\nNothing was requested", in.blocked())
	}
	plan, err := p.planRestore(ctx, in, o)
	if err != nil {
		return err
	}
	restore := &v1beta2.RedisRestore{ObjectMeta: metav1.ObjectMeta{Name: o.name}, Spec: plan.spec}
	if o.name == "" {
		restore.GenerateName = in.GetName() + "-"
	}
	// What the API server would refuse is refused before the question.
	if err := p.client.Create(ctx, restore.DeepCopy(), client.DryRunAll); err != nil {
		return err
	}
	text := plan.text(in, p.report(ctx, in))
	if o.dryRun && p.output != formatJSON {
		return p.print(text)
	}
	p.say("%s\n", text)
	if o.dryRun {
		return p.printRestore(restore)
	}
	if !o.yes {
		if err := p.confirm(ctx, fmt.Sprintf("Replace the data of %s?", in)); err != nil {
			return err
		}
	}

	if err := p.client.Create(ctx, restore); err != nil {
		return err
	}
	p.say("Created redisrestore/%s", restore.Name)
	if err := p.followRestore(ctx, restore, o.timeout); err != nil {
		return err
	}
	if p.output == formatJSON {
		return p.printRestore(restore)
	}
	outcome := fmt.Sprintf("%s holds %s keys from %s", in, humanize.Comma(restore.Status.Keys), cmp.Or(restore.Status.RestoredFrom, restore.Spec.From.String()))
	if len(restore.Status.SetAside) > 0 {
		outcome += "\nIts earlier data is in " + strings.Join(restore.Status.SetAside, ", ")
	}
	return p.print(outcome)
}

// confirm returns an error unless the user answers yes.
func (p *plugin) confirm(ctx context.Context, question string) error {
	_, _ = fmt.Fprintf(p.ErrOut, "%s [y/N] ", question)
	answers := make(chan string, 1)
	go func() { // A read cannot be interrupted.
		line, _ := bufio.NewReader(p.In).ReadString('\n')
		answers <- line
	}()
	select {
	case <-ctx.Done():
		return errors.New("interrupted. Nothing was requested")
	case answer := <-answers:
		if answer == "" {
			return errors.New("there is no input to read an answer from: give --yes. Nothing was requested")
		}
		if !slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer))) {
			return errors.New("not confirmed. Nothing was requested")
		}
		return nil
	}
}

func (p *plugin) followRestore(ctx context.Context, restore *v1beta2.RedisRestore, timeout time.Duration) error {
	return p.follow(ctx, timeout, func(ctx context.Context) (progress, error) {
		if err := p.client.Get(ctx, client.ObjectKeyFromObject(restore), restore); err != nil {
			return progress{}, err
		}
		status := restore.Status
		text := conditions(status.Conditions).summary()
		if ready := conditions(status.Conditions).readyCondition(); ready != nil && status.Step != "" {
			text = fmt.Sprintf("%s: %s", status.Step, ready.Message)
		}
		if status.Step == v1beta2.StepDownloading && status.Bytes > 0 {
			text += fmt.Sprintf(" (%s, %d of %d shards)", status.Size, status.ShardsDone, status.Shards)
		}
		return progress{done: restore.Completed(), text: text}, conditions(status.Conditions).stall()
	})
}

func (p *plugin) printRestore(restore *v1beta2.RedisRestore) error {
	restore.SetGroupVersionKind(v1beta2.GroupVersion.WithKind(v1beta2.KindRedisRestore))
	restore.ManagedFields = nil
	return p.printJSON(restore)
}
