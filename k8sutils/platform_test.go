package k8sutils_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// describe returns the sets of a resource named cache, with YAML documents laid over it.
func describe(t *testing.T, resource v1beta2.Instance, platform k8sutils.Platform, layers ...string) []k8sutils.PodSet {
	t.Helper()
	for _, layer := range append([]string{`{metadata: {name: cache, namespace: shop}, spec: {kubernetesConfig: {image: redis}}}`}, layers...) {
		if err := yaml.UnmarshalStrict([]byte(layer), resource); err != nil {
			t.Fatal(err)
		}
	}
	resource.Default()
	return k8sutils.Describe(resource, platform)
}

func templateOf(set k8sutils.PodSet) corev1.PodTemplateSpec {
	return set.StatefulSet(agentapi.Settings{}).Spec.Template
}

func everySet(t *testing.T) []k8sutils.PodSet {
	var none k8sutils.Platform
	return slices.Concat(
		describe(t, &v1beta2.Redis{}, none),
		describe(t, &v1beta2.RedisReplication{}, none, `spec: {clusterSize: 3, sentinel: {size: 3, image: redis}, pdb: {enabled: true}}`),
		describe(t, &v1beta2.RedisSentinel{}, none, `spec: {clusterSize: 3, pdb: {enabled: true}}`),
		describe(t, &v1beta2.RedisCluster{}, none, `spec: {clusterSize: 3, port: 7000, redisLeader: {pdb: {enabled: true}}}`),
	)
}

// Under strict mutual TLS, Istio reaches a pod's IP only on a port that a headless Service declares for that pod, and only
// if the port's name does not mark it as HTTP.
func TestIstioKnowsEveryPortOfAPodThatIsNotReady(t *testing.T) {
	for _, set := range everySet(t) {
		declared := map[int32]string{}
		for _, service := range set.Services(agentapi.Settings{}) {
			reachesEveryPod := service.Spec.PublishNotReadyAddresses && maps.Equal(service.Spec.Selector, set.Selector())
			if service.Spec.ClusterIP != corev1.ClusterIPNone || !reachesEveryPod {
				continue
			}
			for _, port := range service.Spec.Ports {
				declared[port.Port], _, _ = strings.Cut(port.Name, "-")
			}
		}
		for _, port := range templateOf(set).Spec.Containers[0].Ports {
			if protocol := declared[port.ContainerPort]; protocol != "tcp" && protocol != "redis" {
				t.Errorf("%s: port %s has the protocol %q", set.Name, port.Name, protocol)
			}
		}
	}
}

func TestIstioStartsItsProxyFirstUnlessTheResourceSaysOtherwise(t *testing.T) {
	const key = "sidecar.istio.io/nativeSidecar"
	for annotations, want := range map[string]string{`{}`: "true", `{` + key + `: "false"}`: "false"} {
		set := describe(t, &v1beta2.Redis{}, k8sutils.Platform{}, "metadata: {annotations: "+annotations+"}")[0]
		if got := templateOf(set).Annotations[key]; got != want {
			t.Errorf("%s: got %q", annotations, got)
		}
		if got := set.ImageCheckJob().Spec.Template.Annotations["sidecar.istio.io/inject"]; got != "false" {
			t.Errorf("the image check has inject=%q", got)
		}
	}
}

func TestClientsReachOnlySentinelsThatAreReady(t *testing.T) {
	for _, set := range everySet(t) {
		for _, service := range set.Services(agentapi.Settings{}) {
			isForClients := service.Name != v1beta2.PeersServiceName(set.Name)
			want := service.Name == set.HeadlessService && !set.IsSentinel()
			if isForClients && service.Spec.PublishNotReadyAddresses != want {
				t.Errorf("%s publishes pods that are not ready: %t", service.Name, !want)
			}
		}
	}
}

// Tests that were written for the Opstree operator compare a Service's whole list of ports, and these keys.
func TestObjectsLookLikeTheOpstreeOperators(t *testing.T) {
	for _, set := range everySet(t) {
		want := map[string]string{"redis.opstreelabs.in": "true", "redis.opstreelabs.instance": "cache"}
		if !set.Embedded {
			want["prometheus.io/scrape"], want["prometheus.io/port"] = "true", "9121"
		}
		for _, service := range set.Services(agentapi.Settings{}) {
			if service.Name == v1beta2.PeersServiceName(set.Name) {
				continue
			}
			if !maps.Equal(service.Annotations, want) || len(service.Spec.Ports) != 1 {
				t.Errorf("%s has %v and %v", service.Name, service.Annotations, service.Spec.Ports)
			}
		}
		for _, pdb := range set.PodDisruptionBudgets(nil) {
			isLabelledSo := pdb.Labels["app"] == "cache" && pdb.Spec.Selector.MatchLabels["app"] == set.Name
			if !set.Embedded && !isLabelledSo {
				t.Errorf("%s has the labels %v and selects %v", pdb.Name, pdb.Labels, pdb.Spec.Selector)
			}
		}
	}
}

func TestOnlyDataKeepsTheAutoscalerFromANode(t *testing.T) {
	const key = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"
	for layer, want := range map[string][]string{
		`spec: {storage: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}}`: nil,
		`spec: {}`: {"data"},
		`metadata: {annotations: {` + key + `: data}}`: nil,
	} {
		set := describe(t, &v1beta2.Redis{}, k8sutils.Platform{}, layer)[0]
		template, olderPod := templateOf(set), &corev1.Pod{}
		set.CopyMetadata(&olderPod.ObjectMeta)
		for _, annotations := range []map[string]string{template.Annotations, olderPod.Annotations} {
			var blocking []string
			for _, volume := range template.Spec.Volumes {
				if volume.EmptyDir != nil && !slices.Contains(strings.Split(annotations[key], ","), volume.Name) {
					blocking = append(blocking, volume.Name)
				}
			}
			if !slices.Equal(blocking, want) {
				t.Errorf("%s: %q block, want %q", layer, blocking, want)
			}
		}
	}
}

func TestTokenAndServiceLinksAreOnlyForTheUsersContainers(t *testing.T) {
	type access struct{ token, serviceLinks bool }
	for layer, want := range map[string]access{
		`spec: {}`: {},
		`spec: {redisExporter: {enabled: true, image: i}}`: {},
		`spec: {serviceAccountName: default}`:              {token: true},
		`status: {adoption: {generation: 1}}`:              {token: true},
		`spec: {sidecars: [{name: s, image: i}]}`:          {token: true, serviceLinks: true},
		`spec: {initContainer: {enabled: true, image: i}}`: {token: true, serviceLinks: true},
	} {
		pod := templateOf(describe(t, &v1beta2.Redis{}, k8sutils.Platform{}, layer)[0]).Spec
		if got := (access{ptr.Deref(pod.AutomountServiceAccountToken, true), *pod.EnableServiceLinks}); got != want {
			t.Errorf("%s: got %+v, want %+v", layer, got, want)
		}
	}
}

func TestPodsGetAUserWhereOpenShiftAssignsNone(t *testing.T) {
	revisions := map[string]bool{}
	for namespace, want := range map[string]*int64{"shop": nil, "default": new(int64(1000))} {
		set := describe(t, &v1beta2.Redis{}, k8sutils.Platform{AssignsIDs: true}, "metadata: {namespace: "+namespace+"}")[0]
		template := templateOf(set)
		pod, check := template.Spec.SecurityContext, set.ImageCheckJob().Spec.Template.Spec.SecurityContext
		if diff := cmp.Diff([]*int64{want, want, want}, []*int64{pod.RunAsUser, pod.FSGroup, check.RunAsUser}); diff != "" {
			t.Errorf("in %s (-want +got):\n%s", namespace, diff)
		}
		revisions[template.Annotations[k8sutils.AnnotationRevision]] = true
	}
	if len(revisions) != 1 {
		t.Error("the user ID is part of the revision, so upgrading the operator would restart pods")
	}
}

func TestUpgradingKubernetesRestartsNoPod(t *testing.T) {
	revisionOn := func(platform k8sutils.Platform) string {
		return templateOf(describe(t, &v1beta2.RedisCluster{}, platform, `spec: {clusterSize: 3}`)[0]).Annotations[k8sutils.AnnotationRevision]
	}
	if before, after := revisionOn(k8sutils.Platform{DropsAffinityLabelKeys: true}), revisionOn(k8sutils.Platform{}); before != after {
		t.Errorf("the revision goes from %s to %s", before, after)
	}
}
