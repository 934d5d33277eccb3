package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/tools/remotecommand"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/plugin/redact"
)

// This file asks the agents and the servers for their part of a bundle.

func (c *collector) askAgents(ctx context.Context, pods [][]instancePod) agentAnswers {
	var primaries []string
	for _, in := range c.instances {
		primaries = append(primaries, in.primaries()...)
	}
	return c.plugin.askEachAgent(ctx, slices.Concat(pods...), primaries)
}

// passwordsOf returns all that the agents' settings hold, so that they can be removed from messages.
func passwordsOf(all []agentapi.Settings) (passwords []string) {
	for _, settings := range all {
		passwords = append(passwords, settings.Passwords()...)
		for _, own := range []agentapi.Credentials{settings.Credentials, settings.Rotation.Accepted} {
			passwords = append(passwords, own.Agent, own.Operator, own.Replication, own.Sentinel, own.Exporter, own.LegacyExporter)
		}
		if source := settings.SourceOrNext(); source != nil {
			passwords = append(passwords, string(source.Password))
		}
	}
	return passwords
}

// addFromPods makes all the calls that may hang on a lost node, side by side.
func (c *collector) addFromPods(ctx context.Context, objects, operator *objectSet, pods [][]instancePod, answers agentAnswers) {
	var calls errgroup.Group
	calls.SetLimit(podsAtOnce)
	run := func(what string, call func(context.Context) error) {
		calls.Go(func() error {
			c.noteMissing(what, call(ctx))
			return nil
		})
	}
	for _, pod := range allOf[*corev1.Pod](operator) {
		c.addOperatorLogs(pod, objects, run)
	}
	for _, pod := range slices.Concat(pods...) {
		what := "The agent's status and INFO of " + pod.name
		if pod.runsAgent() {
			c.noteMissing("The agent's status of "+pod.name, cmp.Or(answers.failures[pod.name], c.addAgentStatus(pod.name, answers)))
			run("INFO of "+pod.name, func(ctx context.Context) error { return c.addServerReplies(ctx, pod, answers) })
		} else if !pod.set.Hibernates() {
			c.noteMissing(what, errors.New("the pod is not running, or has no agent"))
		}
	}
	for _, pod := range allOf[*corev1.Pod](objects) {
		c.addPodLogs(pod, run)
	}
	_ = calls.Wait()
}

func (c *collector) addAgentStatus(pod string, answers agentAnswers) error {
	status, hasAnswered := answers.statuses[pod]
	if !hasAnswered {
		return nil
	}
	var decoded map[string]any
	content, err := json.Marshal(status)
	if err == nil {
		err = utiljson.Unmarshal(content, &decoded)
	}
	if err == nil {
		c.add(path.Join("pods", pod, "agent.yaml"), c.redactedYAML(decoded))
	}
	return err
}

// replySeparator is echoed between the replies that go into different files.
const replySeparator = "--next-file--"

// serverCommands returns the input for the client. It asks for each setting by name, so that no password leaves the pod.
// It leaves out SLOWLOG, CLIENT LIST and the ACL, which hold keys, values or the names of users' own choosing.
func serverCommands(pod instancePod) string {
	if pod.set.IsSentinel() {
		return "INFO\n"
	}
	commands := []string{"INFO all", "ECHO " + replySeparator}
	for _, name := range redact.Directives() {
		commands = append(commands, "CONFIG GET "+name)
	}
	if pod.set.IsCluster() {
		commands = append(commands, "ECHO "+replySeparator, "CLUSTER INFO", "CLUSTER NODES")
	}
	return strings.Join(commands, "\n") + "\n"
}

// addServerReplies runs the image's client in the pod once, as `cli` does.
func (c *collector) addServerReplies(ctx context.Context, pod instancePod, answers agentAnswers) error {
	if status, hasAnswered := answers.statuses[pod.name]; hasAnswered && status.State != agentapi.Up && status.State != agentapi.Loading {
		return fmt.Errorf("the server is %s", status.State)
	}
	ctx, cancel := context.WithTimeout(ctx, podTimeout)
	defer cancel()
	var output strings.Builder
	streams := remotecommand.StreamOptions{Stdin: strings.NewReader(serverCommands(pod)), Stdout: &output}
	if err := c.plugin.streams().exec(ctx, pod, cliCommandLine(), streams); err != nil {
		return err
	}
	replies := strings.Split(output.String(), replySeparator+"\n")
	info := c.redactor.Info(replies[0])
	if info == "" {
		return errors.New("the server does not answer the default user")
	}
	c.add(path.Join("pods", pod.name, "info.txt"), info)
	if len(replies) > 1 {
		config := configFromReplies(replies[1])
		if config == "" {
			return errors.New("only the config is missing: the default user cannot run CONFIG GET")
		}
		c.add(path.Join("pods", pod.name, "config.txt"), c.redactor.Config(config))
	}
	if len(replies) > 2 {
		c.add(path.Join("pods", pod.name, "cluster.txt"), c.redactor.Text(strings.ReplaceAll(replies[2], "\r", "")))
	}
	return nil
}

// configFromReplies joins each name with the value on the next line. A server answers an unknown name with an empty line.
func configFromReplies(replies string) string {
	var config strings.Builder
	lines, names := strings.Split(replies, "\n"), redact.Directives()
	for i := 0; i+1 < len(lines); i++ {
		if slices.Contains(names, lines[i]) {
			fmt.Fprintln(&config, lines[i], lines[i+1])
			i++
		}
	}
	return config.String()
}
