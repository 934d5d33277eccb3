package controllers_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/k8sutils"
)

const (
	withPodMonitor    = `spec: {redisExporter: {enabled: true, image: exporter, podMonitor: {enabled: true, interval: 15s, labels: {release: main}}}}`
	withoutPodMonitor = `spec: {redisExporter: {podMonitor: {enabled: false}}}`
)

// podMonitorRef is unstructured because the scheme has no such kind.
func podMonitorRef(name string) *unstructured.Unstructured {
	ref := &unstructured.Unstructured{}
	ref.SetGroupVersionKind(k8sutils.PodMonitorKind)
	ref.SetName(name)
	return ref
}

func (s *space) podMonitor(name string) (monitor k8sutils.PodMonitor) {
	s.t.Helper()
	text, err := get(s, name, podMonitorRef(name)).MarshalJSON()
	s.must(err)
	s.must(json.Unmarshal(text, &monitor))
	return monitor
}

// editSpec waits until the operator has dealt with the edit.
func (s *space) editSpec(resource v1beta2.Instance, patch string) {
	s.t.Helper()
	s.change(resource, patch)
	s.settle(resource)
}

// It is one test because the kind, once installed, is there for the whole API server.
func TestPodMonitor(t *testing.T) {
	s := newSpace(t)
	early := s.create(v1beta2.KindRedisReplication, withPodMonitor)
	s.awaitCondition(early, v1beta2.ConditionPartlyApplied, `^True .*PodMonitor cache-replication .*does not have that kind`)
	s.awaitCondition(early, v1beta2.ConditionReady, `^False WaitingForPods`) // As any instance with no kubelet.
	s.expectRest(early, func() {})

	never := s.create(v1beta2.KindRedis, withPodMonitor, `metadata: {name: never}`)
	s.editSpec(never, withoutPodMonitor)
	s.awaitCondition(never, v1beta2.ConditionPartlyApplied, `^$`)

	env.InstallPrometheusKind(t, k8sutils.PodMonitorKind.Kind)
	t.Run("with the kind there first", func(t *testing.T) {
		for _, kind := range allKinds {
			podMonitorIsWrittenOnce(&space{Client: s.Client, t: t, name: s.name}, kind)
		}
	})
	t.Run("with the name taken", func(t *testing.T) {
		othersPodMonitorIsLeftAlone(&space{Client: s.Client, t: t, name: s.name})
	})

	s.podMonitor("cache-replication")
	s.awaitCondition(early, v1beta2.ConditionPartlyApplied, `^$`)
	s.expectRest(early, func() {})
}

func podMonitorIsWrittenOnce(s *space, kind string) {
	resource := s.create(kind, withPodMonitor, fmt.Sprintf(`metadata: {name: %s}`, strings.ToLower(kind)))
	sets := k8sutils.Describe(resource, k8sutils.Platform{})
	name := sets[0].PodMonitorRef().Name
	monitor := s.podMonitor(name)
	if endpoint := monitor.Spec.Endpoints[0]; !metav1.IsControlledBy(&monitor, resource) || monitor.Labels["release"] != "main" || endpoint.Interval != "15s" {
		s.t.Fatalf("got %+v", monitor)
	}
	for _, set := range sets {
		pod := get(s, set.Name, &appsv1.StatefulSet{}).Spec.Template
		exporter := pod.Spec.Containers[1]
		if !labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(pod.Labels)) || exporter.Ports[0].Name != monitor.Spec.Endpoints[0].Port {
			s.t.Fatalf("%+v does not scrape the pods of %s", monitor.Spec, set.Name)
		}
	}

	s.expectRest(resource, func() {
		s.change(podMonitorRef(name), `{metadata: {labels: {other: x}, annotations: {other: x}}, spec: {podMetricsEndpoints: [{port: edited}]}}`)
		s.change(get(s, sets[0].Name, &appsv1.StatefulSet{}), `metadata: {labels: {other: x}, annotations: {other: x}}`)
	})
	edited := s.podMonitor(name)
	s.editSpec(resource, `{metadata: {labels: {team: a}}, spec: {redisExporter: {image: newer}}}`)
	if now := s.podMonitor(name); now.ResourceVersion != edited.ResourceVersion {
		s.t.Fatalf("another field's change rewrote it: %+v", now)
	}

	s.editSpec(resource, `spec: {redisExporter: {podMonitor: {interval: 1m, labels: null}}}`)
	want := sets[0].InstanceSelector()
	want["other"] = "x"
	if now := s.podMonitor(name); now.Spec.Endpoints[0].Interval != "1m" || !maps.Equal(now.Labels, want) {
		s.t.Fatalf("it does not follow its block: %+v", now)
	}

	s.editSpec(resource, withoutPodMonitor)
	if s.exists(name, podMonitorRef(name)) || s.reload(resource).Common().PodMonitor != "" {
		s.t.Fatal("it outlives its block")
	}
	s.must(s.Delete(s.t.Context(), resource))
	testenv.Eventually(s.t, func() error {
		if s.exists(resource.GetName(), resource.DeepCopyObject().(client.Object)) {
			return fmt.Errorf("%s still exists", resource.GetName())
		}
		return nil
	})
}

func othersPodMonitorIsLeftAlone(s *space) {
	theirs := podMonitorRef("taken-standalone")
	s.must(s.Create(s.t.Context(), theirs))
	resource := s.create(v1beta2.KindRedis, withPodMonitor, `metadata: {name: taken}`)
	s.awaitCondition(resource, v1beta2.ConditionPartlyApplied, `^True .*was not made for this resource`)
	s.editSpec(resource, withoutPodMonitor)
	if now := s.podMonitor(theirs.GetName()); now.ResourceVersion != theirs.GetResourceVersion() {
		s.t.Fatalf("it became %+v", now)
	}
}
