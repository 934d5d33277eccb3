//go:build faults

package faults

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

const (
	tailLines = 40
	// logTimeout is short because a pod's node may be off.
	logTimeout = 3 * time.Second
)

// describe returns what it takes to diagnose a failure. An error in collecting a part takes that part's place.
func (in *instance) describe() string {
	w := &strings.Builder{}
	fmt.Fprintf(w, "===== %v at %s\n", in, clock(time.Now()))
	for _, resource := range in.resources() {
		err := kube.Get(ctx, in.key(), resource)
		resource.SetManagedFields(nil)
		describeValue(w, "resource", resource, err)
	}
	in.describeEvents(w)
	for _, statefulSet := range []string{in.name, in.sentinelStatefulSet(), in.name + "-leader", in.name + "-follower"} {
		pods, err := listPods(statefulSet)
		if err != nil {
			fmt.Fprintln(w, err)
		}
		for _, pod := range pods {
			in.describePod(w, pod)
		}
	}
	in.describeOperator(w)
	return w.String()
}

func describeValue[T any](w io.Writer, title string, value T, err error) {
	var text []byte
	if err == nil {
		text, err = json.Marshal(value)
	}
	if err != nil {
		text = []byte(err.Error())
	}
	fmt.Fprintf(w, "%s: %s\n", title, text)
}

// events returns those of the resources and their pods, oldest first.
func (in *instance) events() ([]eventsv1.Event, error) {
	var list eventsv1.EventList
	err := kube.List(ctx, &list, client.InNamespace(namespace))
	events := slices.DeleteFunc(list.Items, func(e eventsv1.Event) bool { return !strings.HasPrefix(e.Regarding.Name+"-", in.name+"-") })
	slices.SortStableFunc(events, func(a, b eventsv1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	return events, err
}

func lastSeen(event eventsv1.Event) time.Time {
	switch {
	case event.Series != nil:
		return event.Series.LastObservedTime.Time
	case !event.EventTime.IsZero():
		return event.EventTime.Time
	default:
		return event.DeprecatedLastTimestamp.Time
	}
}

func (in *instance) describeEvents(w io.Writer) {
	events, err := in.events()
	if err != nil {
		fmt.Fprintln(w, err)
	}
	routine := []string{"Scheduled", "Pulling", "Pulled", "Created", "Started", "SuccessfulCreate"}
	var lines []string
	for _, e := range events {
		if !slices.Contains(routine, e.Reason) {
			lines = append(lines, fmt.Sprintf("%s %s/%s %s: %s", clock(lastSeen(e)), e.Regarding.Kind, e.Regarding.Name, e.Reason, e.Note))
		}
	}
	describeTail(w, "events", lines)
}

func (in *instance) describePod(w io.Writer, pod corev1.Pod) {
	fmt.Fprintf(w, "--- pod %s: %s, ready %t, role %q, node %q, IP %q, created %s, deleting %t, restarts %d\n",
		pod.Name, pod.Status.Phase, !isUnready(pod), pod.Labels[v1beta2.LabelRedisRole], pod.Spec.NodeName, pod.Status.PodIP,
		clock(pod.CreationTimestamp.Time), pod.DeletionTimestamp != nil, restarts(pod))
	switch {
	case pod.Status.PodIP == "":
	case pod.Labels[v1beta2.LabelApp] != in.sentinelStatefulSet():
		state, err := call(clients, load.InspectServer, serverAddress(pod))
		describeValue(w, "server", state, err)
	default:
		state, err := call(clients, load.InspectSentinel, load.Target{Address: sentinelAddress(pod), Group: in.entrance().Group})
		describeValue(w, "sentinel", state, err)
	}
	for _, container := range pod.Status.ContainerStatuses {
		describeValue(w, "container "+container.Name, container.State, nil)
		options := corev1.PodLogOptions{Container: container.Name, TailLines: ptr.To[int64](tailLines)}
		describeTail(w, "log", readLog(pod, options))
		if container.RestartCount > 0 {
			options.Previous = true
			describeTail(w, "log before the restart", readLog(pod, options))
		}
	}
}

func (in *instance) describeOperator(w io.Writer) {
	_, pods, err := getOperator()
	if err != nil {
		fmt.Fprintln(w, err)
	}
	for _, pod := range pods {
		lines := readLog(pod, corev1.PodLogOptions{TailLines: ptr.To[int64](5000)})
		lines = slices.DeleteFunc(lines, func(line string) bool { return !strings.Contains(line, in.name) || !strings.Contains(line, namespace) })
		describeTail(w, fmt.Sprintf("--- operator %s on %s, restarts %d", pod.Name, pod.Spec.NodeName, restarts(pod)), lines)
	}
}

func readLog(pod corev1.Pod, options corev1.PodLogOptions) []string {
	limited, cancel := context.WithTimeout(ctx, logTimeout)
	defer cancel()
	log, err := core.Pods(pod.Namespace).GetLogs(pod.Name, &options).DoRaw(limited)
	if err != nil {
		return []string{err.Error()}
	}
	return strings.Split(strings.TrimSpace(string(log)), "\n")
}

func describeTail(w io.Writer, title string, lines []string) {
	fmt.Fprintf(w, "%s:\n  %s\n", title, strings.Join(lines[max(0, len(lines)-tailLines):], "\n  "))
}
