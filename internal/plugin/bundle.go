package plugin

import (
	"archive/tar"
	"cmp"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/redis-operator/redis-operator/internal/plugin/redact"
)

// This file is the command `report`, which writes a support bundle.

type bundleOptions struct {
	file, operatorNamespace string
	logLines                int64
}

func (p *plugin) reportCommand() *cobra.Command {
	var o bundleOptions
	command := &cobra.Command{
		Use:   "report [[KIND/]NAME]",
		Short: "Write a support bundle with no secret in it",
		Long: "Write a tar.gz with the objects, events, status and logs of an instance, or of all those in the namespace.\n" +
			"It holds no passwords, keys or values. What you may not read is listed in its missing.txt.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completer{p}.completeInstance,
		RunE:              func(command *cobra.Command, args []string) error { return p.writeBundle(command.Context(), args, o) },
	}
	flags := command.Flags()
	flags.StringVarP(&o.file, "file", "f", "", "The file to create, or - for standard output; by default redis-report-NAMESPACE[-NAME]-TIME.tar.gz")
	flags.Int64Var(&o.logLines, "tail", 2000, "How many of the last lines to take from each log")
	flags.StringVar(&o.operatorNamespace, "operator-namespace", defaultOperatorNamespace, "Where the operator runs")
	completeFlag(command, "operator-namespace", completer{p}.completeNamespace)
	return command
}

func (p *plugin) writeBundle(ctx context.Context, args []string, o bundleOptions) error {
	if o.logLines < 1 {
		return fmt.Errorf("--tail must be at least 1, not %d", o.logLines)
	}
	c := &collector{plugin: p, options: o}
	if err := c.chooseInstances(ctx, args); err != nil {
		return err
	}
	subject := p.namespace
	if c.isForOne {
		subject += "-" + c.instances[0].GetName()
	}
	folder := "redis-report-" + subject + "-" + time.Now().UTC().Format("20060102T150405Z")
	if o.file == "-" {
		return c.collectInto(ctx, p.Out, folder)
	}
	name := cmp.Or(o.file, folder+".tar.gz")
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	if err := errors.Join(c.collectInto(ctx, file, folder), file.Close()); err != nil {
		return errors.Join(err, os.Remove(name))
	}
	return p.print(name)
}

// collector gathers one bundle. Only a failure to write ends it early: all else that goes wrong is noted in the bundle.
type collector struct {
	plugin  *plugin
	options bundleOptions

	instances []instance
	isForOne  bool
	// redactor is set once the objects have been read, and before the first file is added.
	redactor *redact.Redactor

	// mutex guards the fields below.
	mutex    sync.Mutex
	archive  *tar.Writer
	folder   string
	files    int
	writeErr error
	missing  []string
}

// chooseInstances takes the named instance with the RedisSentinels that monitor it, or else all in the namespace.
func (c *collector) chooseInstances(ctx context.Context, args []string) (err error) {
	p := c.plugin
	if len(args) == 0 {
		if err := p.connect(); err != nil {
			return err
		}
		if c.instances, err = listInstances(ctx, p.client); len(c.instances) == 0 {
			return cmp.Or(err, fmt.Errorf("namespace %s has no Redis instance", p.namespace))
		}
		c.noteMissing("Some instances", err)
		return nil
	}
	in, err := p.find(ctx, args[0])
	if err != nil {
		return err
	}
	sentinels, err := p.sentinelsOf(ctx, in)
	c.noteMissing("RedisSentinels", err)
	c.instances, c.isForOne = append([]instance{in}, sentinels...), true
	return nil
}

func (c *collector) collectInto(ctx context.Context, out io.Writer, folder string) error {
	compressed := gzip.NewWriter(out)
	c.archive, c.folder = tar.NewWriter(compressed), folder

	objects := c.readObjects(ctx)
	operator := c.readOperator(ctx)
	pods := objects.podsByInstance(c.instances)
	answers := c.askAgents(ctx, pods)
	c.redactor = redact.New(slices.Concat(objects.decoded(), operator.decoded()), passwordsOf(answers.settings))

	c.addObjects("resources", objects)
	c.addObjects("operator", operator)
	c.addEvents(ctx, objects)
	c.addStatus(objects, pods, answers)
	c.addVersions(ctx, objects, operator)
	c.addFromPods(ctx, objects, operator, pods, answers)
	if ctx.Err() != nil {
		return errors.New("interrupted")
	}
	c.addMissing()
	if err := errors.Join(c.writeErr, c.archive.Close(), compressed.Close()); err != nil {
		return err
	}
	c.plugin.say("Collected %s for %s. Not collected: %s, listed in missing.txt",
		count(c.files, "file"), count(len(c.instances), "instance"), count(len(c.missing), "item"))
	return nil
}

// add writes one file, whose content must have been through the redactor.
func (c *collector) add(name, content string) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	err := c.archive.WriteHeader(&tar.Header{Name: path.Join(c.folder, name), Size: int64(len(content)), Mode: 0o600, ModTime: time.Now().Truncate(time.Second)})
	if err == nil {
		_, err = io.WriteString(c.archive, content)
	}
	c.writeErr = cmp.Or(c.writeErr, err)
	c.files++
}

// noteMissing does nothing if cause is nil.
func (c *collector) noteMissing(what string, cause error) {
	if cause != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.missing = append(c.missing, what+": "+cause.Error())
	}
}

func (c *collector) addMissing() {
	var text strings.Builder
	for _, line := range slices.Sorted(slices.Values(c.missing)) {
		text.WriteString(c.redactor.Text(line) + "\n")
	}
	c.add("missing.txt", text.String())
}
