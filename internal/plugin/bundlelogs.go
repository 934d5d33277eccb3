package plugin

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// This file reads the logs of a bundle.

const (
	// operatorLogTimeout is for a whole log, of which most lines are about other instances.
	operatorLogTimeout = time.Minute
	maxLogBytes        = 16 << 20
)

// startCall runs a call in the background, and notes its error as the reason why something is missing.
type startCall func(what string, call func(context.Context) error)

// logSource is the present or the previous run of a container.
type logSource struct {
	pod     *corev1.Pod
	options corev1.PodLogOptions
}

// logsOf returns the runs of a container that have begun.
func logsOf(pod *corev1.Pod, container string) (sources []logSource) {
	for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
		if status.Name != container {
			continue
		}
		if status.State.Waiting == nil {
			sources = append(sources, logSource{pod, corev1.PodLogOptions{Container: container}})
		}
		if status.LastTerminationState.Terminated != nil {
			sources = append(sources, logSource{pod, corev1.PodLogOptions{Container: container, Previous: true}})
		}
	}
	return sources
}

func (s logSource) fileName() string {
	if s.options.Previous {
		return path.Join(s.pod.Name, s.options.Container+".previous.log")
	}
	return path.Join(s.pod.Name, s.options.Container+".log")
}

func (c *collector) openLog(ctx context.Context, source logSource) (io.ReadCloser, error) {
	return c.plugin.core.Get().Namespace(source.pod.Namespace).Resource("pods").Name(source.pod.Name).SubResource("log").
		VersionedParams(&source.options, scheme.ParameterCodec).Stream(ctx)
}

// hasKnownLog reports whether a container runs a server or one of the operator's programs. Nothing can be said of what
// the others print.
func hasKnownLog(pod *corev1.Pod, container corev1.Container) bool {
	isServer := container.Name == pod.Labels[v1beta2.LabelApp] || container.Name == v1beta2.ContainerEmbeddedSentinel
	if len(container.Command) == 0 {
		return isServer // That of an adopted pod.
	}
	program := container.Command[0]
	isFromOurImage := program == "/agent" || program == "/backup" || path.Dir(program) == agentapi.BinaryDir
	return isServer || isFromOurImage
}

func (c *collector) addPodLogs(pod *corev1.Pod, start startCall) {
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		if !hasKnownLog(pod, container) {
			c.noteMissing("The log of "+pod.Name+"/"+container.Name, errors.New("it is another program's, and may hold secrets"))
			continue
		}
		if container.Name == v1beta2.ContainerAgentInit && hasSucceeded(pod, container.Name) {
			continue // It prints nothing then.
		}
		for _, source := range logsOf(pod, container.Name) {
			source.options.TailLines, source.options.LimitBytes = &c.options.logLines, new(int64(maxLogBytes))
			start("The log "+source.fileName(), func(ctx context.Context) error { return c.addPodLog(ctx, source) })
		}
	}
}

func hasSucceeded(pod *corev1.Pod, initContainer string) bool {
	return slices.ContainsFunc(pod.Status.InitContainerStatuses, func(status corev1.ContainerStatus) bool {
		return status.Name == initContainer && status.Ready && status.RestartCount == 0
	})
}

func (c *collector) addPodLog(ctx context.Context, source logSource) error {
	ctx, cancel := context.WithTimeout(ctx, podTimeout)
	defer cancel()
	stream, err := c.openLog(ctx, source)
	if err != nil {
		return err
	}
	defer stream.Close()
	log, err := io.ReadAll(stream)
	if err == nil {
		c.add(path.Join("pods", source.fileName()), c.redactor.Log(string(log)))
	}
	return err
}

// addOperatorLogs takes the lines about the bundle's resources. The others may be about other tenants.
func (c *collector) addOperatorLogs(pod *corev1.Pod, objects *objectSet, start startCall) {
	names := sets.New[string]()
	for _, object := range objects.objects {
		if object.kind.Group == v1beta2.GroupVersion.Group {
			names.Insert(object.typed.GetName())
		}
	}
	for _, container := range pod.Spec.Containers {
		if !slices.Equal(container.Command, []string{"/operator"}) {
			continue
		}
		for _, source := range logsOf(pod, container.Name) {
			start("The operator's log "+source.fileName(), func(ctx context.Context) error { return c.addOperatorLog(ctx, source, names) })
		}
	}
}

func (c *collector) addOperatorLog(ctx context.Context, source logSource, names sets.Set[string]) error {
	ctx, cancel := context.WithTimeout(ctx, operatorLogTimeout)
	defer cancel()
	stream, err := c.openLog(ctx, source)
	if err != nil {
		return err
	}
	defer stream.Close()
	var kept []string
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, maxLogBytes)
	for lines.Scan() {
		if entry, isOurs := operatorLogEntry(lines.Text(), c.plugin.namespace, names); isOurs {
			kept = append(kept, entry)
		}
	}
	var text strings.Builder
	for _, entry := range kept[max(0, int64(len(kept))-c.options.logLines):] {
		text.WriteString(c.redactor.Text(entry) + "\n")
	}
	c.add(path.Join("operator", source.fileName()), text.String())
	return lines.Err()
}

// operatorLogEntry returns a line as plain text, if it is about one of the named resources. The redactor could not find
// a value that JSON has escaped. With the console encoder, the time and the message stand before the JSON.
func operatorLogEntry(line, namespace string, names sets.Set[string]) (entry string, isOurs bool) {
	start := strings.Index(line, `{"`)
	if start < 0 || !strings.Contains(line, `"`+namespace+`"`) {
		return "", false
	}
	var fields struct {
		Time                                                                                 any `json:"ts"`
		Level, Msg, Namespace, Name, Kind, ControllerKind, Reason, Action, Pod, Cause, Error string
	}
	if json.Unmarshal([]byte(line[start:]), &fields) != nil || fields.Namespace != namespace || !names.Has(fields.Name) {
		return "", false
	}
	var when string
	if fields.Time != nil {
		when = fmt.Sprint(fields.Time)
	}
	subject := cmp.Or(fields.Kind, fields.ControllerKind) + "/" + fields.Name
	parts := []string{line[:start], when, fields.Level, subject, fields.Reason, fields.Action, fields.Pod, fields.Msg, fields.Cause, fields.Error}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "  "), true
}
