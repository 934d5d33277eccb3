// Package plugin holds the commands of `kubectl redis`. They ask the operator for changes and follow them; none
// changes a role or deletes a pod itself.
package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/exec"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/version"
)

// The exit codes besides 0. That of `cli` is the client's own.
const (
	exitFailed   = 1
	exitStalled  = 2
	exitTimedOut = 3
)

var (
	errStalled  = errors.New("stalled")
	errTimedOut = errors.New("timed out")
)

// plugin is one run of a command. The fields from config on are set by connect.
type plugin struct {
	genericiooptions.IOStreams
	flags  *genericclioptions.ConfigFlags
	output format
	// prefix starts each line of progress, and sayMutex keeps the lines of concurrent restarts apart.
	prefix   string
	sayMutex *sync.Mutex

	config    *rest.Config
	namespace string
	// client is confined to the namespace, and allNamespaces is not.
	client        client.Client
	allNamespaces client.Client
	// core builds the requests that open streams to pods.
	core rest.Interface
}

// Run carries out a command line and returns the exit code.
func Run(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	log.SetLogger(logr.Discard()) // Without one, controller-runtime prints a stack trace when it first logs after 30 s.
	p := &plugin{IOStreams: streams, flags: genericclioptions.NewConfigFlags(true), sayMutex: &sync.Mutex{}}
	root := p.rootCommand()
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if remote, ok := errors.AsType[exec.CodeExitError](err); ok {
		return remote.Code
	}
	p.say("error: %v", err)
	switch {
	case errors.Is(err, errStalled):
		return exitStalled
	case errors.Is(err, errTimedOut):
		return exitTimedOut
	default:
		return exitFailed
	}
}

func (p *plugin) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "kubectl-redis",
		Short: "Look at and operate the instances of the Redis operator",
		Long: "Look at and operate the instances of the Redis operator.\n\n" +
			"Name an instance as NAME or KIND/NAME. A command that waits exits with 0 when the work is done,\n" +
			"2 when it has stalled, 3 when --timeout has passed, and 1 on any other error.",
		Annotations:       map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl redis"},
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true}, // kubectl's own completion calls ours.
		SilenceErrors:     true,
		SilenceUsage:      true,
	}
	root.SetOut(p.Out)
	root.SetErr(p.ErrOut)
	p.flags.AddFlags(root.PersistentFlags())
	completeFlag(root, "namespace", completer{p}.completeNamespace)
	completeFlag(root, "context", completer{p}.completeContext)
	root.AddCommand(p.statusCommand(), p.reportCommand(), p.switchoverCommand(), p.restartCommand(), p.cliCommand())
	root.AddCommand(p.backupCommand(), p.backupsCommand(), p.restoreCommand(), &cobra.Command{
		Use:   "version",
		Short: "Print the plugin's version",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return p.print(version.Version) },
	})
	return root
}

// onInstance makes a command take an instance, and up to `more` further arguments.
func (p *plugin) onInstance(command *cobra.Command, more int, run func(context.Context, instance, []string) error) *cobra.Command {
	command.Args = func(command *cobra.Command, args []string) error {
		if len(args) == 0 || len(args)-1 > more {
			return fmt.Errorf("usage: %s", command.UseLine())
		}
		return nil
	}
	command.ValidArgsFunction = completer{p}.completeInstance
	command.RunE = func(command *cobra.Command, args []string) error {
		in, err := p.find(command.Context(), args[0])
		if err != nil {
			return err
		}
		return run(command.Context(), in, args[1:])
	}
	return command
}

func (p *plugin) connect() (err error) {
	if p.namespace, _, err = p.flags.ToRawKubeConfigLoader().Namespace(); err != nil {
		return err
	}
	if p.config, err = p.flags.ToRESTConfig(); err != nil {
		return err
	}
	p.config.QPS = -1 // The polls pace themselves, and a limiter would turn --timeout into an error of its own.
	p.config.WarningHandler = rest.NewWarningWriter(p.ErrOut, rest.WarningWriterOptions{Deduplicate: true})
	mapper, err := p.flags.ToRESTMapper()
	if err != nil {
		return err
	}
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1beta2.AddToScheme(scheme)); err != nil {
		return err
	}
	if p.allNamespaces, err = client.New(p.config, client.Options{Scheme: scheme, Mapper: mapper}); err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(p.config)
	if err != nil {
		return err
	}
	p.client = client.NewNamespacedClient(p.allNamespaces, p.namespace)
	p.core = core.RESTClient()
	return nil
}

// reader returns the client for the flag --all-namespaces.
func (p *plugin) reader(allNamespaces bool) client.Client {
	if allNamespaces {
		return p.allNamespaces
	}
	return p.client
}

// inNamespace returns a copy of a connected plugin that works in another namespace.
func (p *plugin) inNamespace(namespace string) *plugin {
	scoped := *p
	scoped.namespace = namespace
	scoped.client = client.NewNamespacedClient(p.allNamespaces, namespace)
	return &scoped
}

// say writes progress and errors, which stay out of the standard output.
func (p *plugin) say(format string, args ...any) {
	p.sayMutex.Lock()
	defer p.sayMutex.Unlock()
	_, _ = fmt.Fprintln(p.ErrOut, p.prefix+fmt.Sprintf(format, args...))
}

func (p *plugin) print(line string) error {
	_, err := fmt.Fprintln(p.Out, line)
	return err
}

func (p *plugin) printJSON(value any) error {
	encoder := json.NewEncoder(p.Out)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// format is the value of --output, and empty for text.
type format string

const formatJSON = "json"

func (f *format) String() string { return string(*f) }
func (f *format) Type() string   { return "format" }

func (f *format) Set(value string) error {
	if value != formatJSON {
		return errors.New("the only format is " + formatJSON)
	}
	*f = formatJSON
	return nil
}

func (p *plugin) addOutputFlag(command *cobra.Command, what string) {
	command.Flags().VarP(&p.output, "output", "o", "With json, print "+what+" as JSON")
	completeFlag(command, "output", cobra.FixedCompletions([]string{formatJSON}, cobra.ShellCompDirectiveNoFileComp))
}
