package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	apiversion "k8s.io/apimachinery/pkg/version"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/plugin/redact"
	"github.com/redis-operator/redis-operator/internal/version"
)

// This file writes the parts of a bundle that people read first: the status, the events and the versions.

// addStatus writes what `status` prints, for the list and for each instance.
func (c *collector) addStatus(objects *objectSet, pods [][]instancePod, answers agentAnswers) {
	now := time.Now()
	var backups *backupState
	if !objects.backupsUnknown {
		backups = new(newBackupState())
		for _, schedule := range allOf[*v1beta2.RedisBackupSchedule](objects) {
			schedule = schedule.DeepCopy()
			c.redactMessages(schedule.Status.Conditions)
			backups.addSchedule(schedule)
		}
		for _, backup := range allOf[*v1beta2.RedisBackup](objects) {
			backups.addBackup(backup)
		}
	}
	// The messages are cleaned before they are cut to length, which could leave half a secret.
	cleaned := make([]instance, len(c.instances))
	for i, in := range c.instances {
		cleaned[i] = instance{Instance: in.DeepCopyObject().(v1beta2.Instance), sets: in.sets}
		c.redactMessages(cleaned[i].Common().Conditions)
		observed := observation{instance: cleaned[i], pods: pods[i], podsUnknown: objects.podsUnknown, agents: answers.statuses}
		if backups != nil {
			observed.backups = backups.summaryOf(in, now)
		}
		r := observed.report()
		if r.ReplicaOf != nil && r.ReplicaOf.DemotionToken != "" {
			r.ReplicaOf.DemotionToken = redact.Hidden
		}
		c.add(path.Join("status", strings.ToLower(in.kind())+"-"+in.GetName()+".txt"), r.text()+"\n")
	}
	c.add("status.txt", fleetText(judgeFleet(cleaned, backups, now), true)+"\n")
}

func (c *collector) redactMessages(list []metav1.Condition) {
	for i := range list {
		list[i].Message = c.redactor.Text(list[i].Message)
	}
}

// addEvents writes the events of the bundle's objects, oldest first. It goes by name, so as to include those of a pod's
// predecessors.
func (c *collector) addEvents(ctx context.Context, objects *objectSet) {
	var list corev1.EventList
	if err := c.plugin.client.List(ctx, &list); err != nil {
		c.noteMissing("Events", err)
		return
	}
	subjects := sets.New[string]()
	for _, object := range objects.objects {
		subjects.Insert(object.kind.Kind + "/" + object.typed.GetName())
	}
	for _, in := range c.instances {
		for _, pod := range in.wantedPods() {
			subjects.Insert(kindPod.Kind + "/" + pod.name)
		}
	}
	slices.SortStableFunc(list.Items, func(a, b corev1.Event) int { return lastSeen(&a).Compare(lastSeen(&b)) })
	rows := [][]string{{"LAST SEEN", "COUNT", "TYPE", "OBJECT", "REASON", "MESSAGE"}}
	for _, event := range list.Items {
		times := max(1, event.Count)
		if event.Series != nil {
			times = event.Series.Count
		}
		if subject := event.InvolvedObject.Kind + "/" + event.InvolvedObject.Name; subjects.Has(subject) {
			message := strings.Join(strings.Fields(c.redactor.Event(&event)), " ")
			rows = append(rows, []string{utc(lastSeen(&event)), strconv.Itoa(int(times)), event.Type, subject, event.Reason, message})
		}
	}
	c.add("events.txt", table(rows)+"\n")
}

func lastSeen(event *corev1.Event) time.Time {
	if event.Series != nil {
		return event.Series.LastObservedTime.Time
	}
	return cmp.Or(event.LastTimestamp.Time, event.EventTime.Time, event.CreationTimestamp.Time)
}

// addVersions writes those of the plugin and of Kubernetes, and the images of the operator and of the agents.
func (c *collector) addVersions(ctx context.Context, objects, operator *objectSet) {
	var server apiversion.Info
	body, err := c.plugin.core.Get().AbsPath("/version").Do(ctx).Raw()
	if err == nil {
		err = json.Unmarshal(body, &server)
	}
	c.noteMissing("The version of Kubernetes", err)

	images := sets.New[string]()
	for _, pod := range allOf[*corev1.Pod](operator) {
		images.Insert(fmt.Sprintln("Operator:", pod.Spec.Containers[0].Image))
	}
	for _, pod := range allOf[*corev1.Pod](objects) {
		for _, container := range pod.Spec.InitContainers {
			if container.Name == v1beta2.ContainerAgentInit {
				images.Insert(fmt.Sprintln("Agent:", container.Image))
			}
		}
	}
	text := fmt.Sprintf("Plugin: %s\nKubernetes: %s\n%s", version.Version, cmp.Or(server.GitVersion, "unknown"), strings.Join(sets.List(images), ""))
	c.add("versions.txt", c.redactor.Text(text))
}
