package plugin

import (
	"context"
	"fmt"
	"math"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func (p *plugin) cliCommand() *cobra.Command {
	var pod string
	var stdin bool
	command := p.onInstance(&cobra.Command{
		Use:   "cli [KIND/]NAME [-- ARG...]",
		Short: "Run redis-cli or valkey-cli on the primary",
		Long:  "Run redis-cli or valkey-cli on the primary, as the default user. The password never leaves the pod.",
		Example: "  kubectl redis cli store\n  kubectl redis cli store get greeting\n" +
			"  kubectl redis cli store --pod store-1 -- --scan --pattern 'user:*'",
	}, math.MaxInt, func(ctx context.Context, in instance, args []string) error {
		target, err := p.cliTarget(ctx, in, pod)
		if err != nil {
			return err
		}
		return p.exec(ctx, target, cliCommandLine(args...), stdin || len(args) == 0)
	})
	command.Flags().StringVar(&pod, "pod", "", "Run on this pod instead of the primary")
	command.Flags().BoolVarP(&stdin, "stdin", "i", false, "Pass standard input on even with arguments, as for --pipe")
	completeFlag(command, "pod", completer{p}.completePod)
	return command
}

// cliCommandLine returns the command that runs the image's client in a pod, logged in as the default user.
func cliCommandLine(args ...string) []string {
	return append([]string{path.Join(agentapi.BinaryDir, "agent"), "cli"}, args...)
}

// cliTarget returns the named pod, or else a primary or a Sentinel, a ready one if it can.
func (p *plugin) cliTarget(ctx context.Context, in instance, name string) (instancePod, error) {
	wanted, scalingIn, err := p.readPods(ctx, in)
	if err != nil {
		return instancePod{}, err
	}
	all := slices.Concat(wanted, scalingIn)
	primaries := in.primaries()
	candidates := slices.DeleteFunc(slices.Clone(all), func(s instancePod) bool {
		if name != "" {
			return s.name != name
		}
		return !in.sets[0].IsSentinel() && !slices.Contains(primaries, s.name)
	})
	if len(candidates) == 0 && name != "" {
		return instancePod{}, fmt.Errorf("%q is not a pod of %s: choose from %s", name, in, strings.Join(names(all), ", "))
	}
	if len(candidates) == 0 {
		return instancePod{}, fmt.Errorf("%s has no primary; choose a pod with --pod. %s", in, in.conditions().summary())
	}
	target := candidates[max(0, slices.IndexFunc(candidates, instancePod.ready))]
	switch {
	case target.object == nil:
		return instancePod{}, fmt.Errorf("pod %s does not exist. %s", target.name, in.conditions().summary())
	case !k8sutils.HasAgent(&target.object.ObjectMeta):
		return instancePod{}, fmt.Errorf("pod %s was made by the Opstree operator: use kubectl exec, or replace it with kubectl redis restart", target.name)
	}
	return target, nil
}

// exec runs a command in the server's container, on a terminal if the plugin is on one.
func (p *plugin) exec(ctx context.Context, target instancePod, command []string, stdin bool) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams := remotecommand.StreamOptions{Stdout: p.Out, Stderr: p.ErrOut}
	if stdin {
		streams.Stdin = p.In
	}
	in, _ := p.In.(*os.File)
	out, _ := p.Out.(*os.File)
	if isTerminal(in) && isTerminal(out) {
		before, err := term.MakeRaw(int(in.Fd()))
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(int(in.Fd()), before) }()
		streams = remotecommand.StreamOptions{Stdin: in, Stdout: out, Tty: true, TerminalSizeQueue: &terminalSizes{terminal: out, done: ctx.Done()}}
	}
	return p.streams().exec(ctx, target, command, streams)
}

func isTerminal(file *os.File) bool { return file != nil && term.IsTerminal(int(file.Fd())) }

// terminalSizes reports a terminal's size and its changes. It polls, since not every system has a signal for them.
type terminalSizes struct {
	terminal *os.File
	done     <-chan struct{}
	last     remotecommand.TerminalSize
}

func (s *terminalSizes) Next() *remotecommand.TerminalSize {
	for {
		width, height, err := term.GetSize(int(s.terminal.Fd()))
		now := remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}
		if err == nil && now != s.last {
			s.last = now
			return &now
		}
		select {
		case <-s.done:
			return nil
		case <-time.After(pollInterval):
		}
	}
}
