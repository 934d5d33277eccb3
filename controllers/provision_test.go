package controllers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// objectsOf returns the objects that a resource controls, by "Kind name".
func (s *space) objectsOf(resource v1beta2.Instance, options ...client.ListOption) map[string]client.Object {
	s.t.Helper()
	objects := map[string]client.Object{}
	for kind, list := range map[string]client.ObjectList{
		"StatefulSet": &appsv1.StatefulSetList{}, "Service": &corev1.ServiceList{}, "Secret": &corev1.SecretList{},
		"PodDisruptionBudget": &policyv1.PodDisruptionBudgetList{}, "NetworkPolicy": &networkingv1.NetworkPolicyList{},
	} {
		s.must(s.List(s.t.Context(), list, options...))
		s.must(meta.EachListItem(list, func(item runtime.Object) error {
			if object := item.(client.Object); metav1.IsControlledBy(object, resource) {
				objects[kind+" "+object.GetName()] = object
			}
			return nil
		}))
	}
	return objects
}

func anySettings(agentapi.Settings) bool { return true }

func TestObjectsAppearAndCostNothingAtRest(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct{ kind, spec, statefulSets, services, budgets string }{
		{v1beta2.KindRedis, `{}`, "cache", "cache cache-additional cache-headless", ""},
		{
			v1beta2.KindRedisReplication, `{sentinel: {size: 3, image: redis}, redisExporter: {enabled: true, image: exporter}}`, "cache cache-s",
			"cache cache-additional cache-headless cache-master cache-metrics cache-replica cache-s-hl", "cache-replication cache-s",
		},
		{v1beta2.KindRedisSentinel, `{}`, "cache-sentinel", "cache-sentinel cache-sentinel-additional cache-sentinel-headless", "cache-sentinel"},
		{
			v1beta2.KindRedisCluster, `{persistenceEnabled: true, storage: {nodeConfVolume: true}}`, "cache-leader cache-follower",
			"cache-leader cache-leader-additional cache-leader-headless cache-follower cache-follower-additional cache-follower-headless cache-master", "",
		},
	} {
		t.Run(tc.kind, func(t *testing.T) {
			s := newSpace(t)
			resource := s.create(tc.kind, "spec: "+tc.spec)
			var got []string
			want := []string{"Secret " + k8sutils.Describe(resource, k8sutils.Platform{})[0].ConnectionSecretName()}
			for kind, names := range map[string]string{"StatefulSet": tc.statefulSets, "Service": tc.services, "PodDisruptionBudget": tc.budgets} {
				for name := range strings.FieldsSeq(names) {
					if want = append(want, kind+" "+name); kind == "StatefulSet" {
						want = append(want, "Secret "+v1beta2.AgentSecretName(name), "Secret "+k8sutils.SecretCopyName(name), "Service "+name+"-peers")
					}
				}
			}
			objects := s.objectsOf(resource)
			for name := range objects {
				got = append(got, name)
			}
			slices.Sort(want)
			slices.Sort(got)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}

			s.expectRest(resource, func() {
				const theirs = `metadata: {labels: {example.com/theirs: a}, annotations: {example.com/theirs: b}}`
				for _, object := range objects {
					s.change(object, theirs)
					if set, ok := object.(*appsv1.StatefulSet); ok {
						s.change(set, `spec: {template: {`+theirs+`}}`)
					}
				}
			})
		})
	}
}

func TestDamageIsUndone(t *testing.T) {
	s := newSpace(t)
	s.create(v1beta2.KindRedis)
	s.change(get(s, "cache", &appsv1.StatefulSet{}), `spec: {replicas: 0}`)
	s.change(get(s, "cache", &corev1.Service{}), `spec: {selector: {app: other}}`)
	s.must(s.Delete(t.Context(), get(s, "cache-headless", &corev1.Service{})))

	await(s, "cache", func(set *appsv1.StatefulSet) bool { return *set.Spec.Replicas == 1 })
	await(s, "cache", func(service *corev1.Service) bool { return service.Spec.Selector["app"] == "cache" })
	get(s, "cache-headless", &corev1.Service{})
}

func TestMetadataChangesRestartNothing(t *testing.T) {
	s := newSpace(t)
	resource := s.create(v1beta2.KindRedisReplication, `metadata: {labels: {helm.sh/chart: redis-1, team: shop}}`, "spec: {storage: {"+claimOf("1Gi")+"}}")
	before, selector := get(s, "cache", &appsv1.StatefulSet{}), get(s, "cache-master", &corev1.Service{}).Spec.Selector
	s.must(s.Create(t.Context(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "cache-0", Labels: before.Spec.Template.Labels, Annotations: before.Spec.Template.Annotations},
		Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: "cache", Image: "redis", Env: before.Spec.Template.Spec.Containers[0].Env}}},
	}))

	s.change(resource, `metadata: {labels: {helm.sh/chart: redis-2, team: null, app: shop}, annotations: {note: new}}`)
	pod := await(s, "cache-0", func(pod *corev1.Pod) bool {
		hasNewLabels := pod.Labels["helm.sh/chart"] == "redis-2" && pod.Labels["team"] == ""
		keepsSelector := pod.Labels["app"] == "cache"
		return hasNewLabels && keepsSelector && pod.Annotations["note"] == "new"
	})
	s.settle(resource)
	after := get(s, "cache", &appsv1.StatefulSet{})
	if after.UID != before.UID || after.Spec.Template.Labels["helm.sh/chart"] != "redis-2" || k8sutils.Outdated(pod, &after.Spec.Template) {
		t.Errorf("the StatefulSet became %+v", after)
	}
	if diff := cmp.Diff(selector, get(s, "cache-master", &corev1.Service{}).Spec.Selector); diff != "" {
		t.Errorf("the selector changed:\n%s", diff)
	}
}

func TestWhatIsMissingIsNamedAndWorkResumes(t *testing.T) {
	s := newSpace(t)
	sentinel := s.create(v1beta2.KindRedisSentinel, `spec: {redisSentinelConfig: {redisReplicationName: data}}`)
	s.awaitCondition(sentinel, v1beta2.ConditionReady, `False ReplicationMissing: RedisReplication "data" does not exist`)
	data := s.create(v1beta2.KindRedisReplication, `metadata: {name: data}`, `spec: {kubernetesConfig: {redisSecret: {name: login}}}`,
		`spec: {acl: {secret: {secretName: users}}, redisConfig: {additionalRedisConfig: tuning}}`)

	s.awaitCondition(data, v1beta2.ConditionReady, `False SecretMissing: Secret "login" does not exist`)
	s.putSecret("login", map[string]string{"Password": "secret"})
	s.awaitCondition(data, v1beta2.ConditionReady, `False SecretMissing: Secret "login" has no key "password"`)
	s.putSecret("login", map[string]string{"password": "\n"})
	s.awaitCondition(data, v1beta2.ConditionStalled, `True InvalidConfig: .*"login" is empty`)
	s.putSecret("login", map[string]string{"password": "secret"})
	s.awaitCondition(data, v1beta2.ConditionReady, `False SecretMissing: Secret "users" does not exist`)
	s.putSecret("users", map[string]string{"user.acl": "user app on >secret"})
	s.awaitCondition(data, v1beta2.ConditionReady, `False ConfigMapMissing: ConfigMap "tuning" does not exist`)
	if objects := s.objectsOf(data); len(objects) > 0 {
		t.Errorf("made too early: %v", objects)
	}
	s.must(s.Create(t.Context(), &corev1.ConfigMap{ObjectMeta: named("tuning"), Data: map[string]string{"redis-additional.conf": ""}}))

	get(s, "data", &appsv1.StatefulSet{})
	get(s, "cache-sentinel", &appsv1.StatefulSet{})
}

func TestOthersObjectsAreNeverOverwritten(t *testing.T) {
	s := newSpace(t)
	theirs := &corev1.Service{ObjectMeta: named("cache-headless"), Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}
	s.must(s.Create(t.Context(), theirs))
	first := s.create(v1beta2.KindRedis)
	s.awaitCondition(first, v1beta2.ConditionStalled, `True NameConflict: Service cache-headless exists`)
	if objects := s.objectsOf(first); len(objects) > 0 || get(s, theirs.Name, &corev1.Service{}).ResourceVersion != theirs.ResourceVersion {
		t.Errorf("wrote despite the conflict: %v", objects)
	}
	s.must(s.Delete(t.Context(), theirs))
	get(s, "cache", &appsv1.StatefulSet{})
	s.settle(first)

	second := s.create(v1beta2.KindRedisReplication)
	s.awaitCondition(second, v1beta2.ConditionStalled, `True NameConflict: .* belongs to Redis cache`)
	if objects := s.objectsOf(second); len(objects) > 0 {
		t.Errorf("took over %v", objects)
	}
}

func TestChangesThatCannotRollAreRefusedWithTheWayOut(t *testing.T) {
	s := newSpace(t)
	resource := s.create(v1beta2.KindRedisCluster)
	before := get(s, "cache-leader", &appsv1.StatefulSet{}).Generation
	for _, tc := range []struct{ change, undo, message string }{
		{`storage: {nodeConfVolume: true}`, `storage: null`, "spec.storage.nodeConfVolume cannot change.*copy the data"},
		{
			`persistenceEnabled: true, storage: {}, redisFollower: {replicas: 0}`, `persistenceEnabled: null, storage: null, redisFollower: null`,
			"The volume claim template cannot be .* added to a server that has no replica",
		},
		{`port: 7000`, `port: null`, "spec.port cannot change.*6379"},
	} {
		s.change(resource, "spec: {"+tc.change+"}")
		s.awaitCondition(resource, v1beta2.ConditionStalled, "True InvalidSpec: "+tc.message)
		s.change(resource, "spec: {"+tc.undo+"}")
		s.awaitCondition(resource, v1beta2.ConditionStalled, "^False")
	}
	if get(s, "cache-leader", &appsv1.StatefulSet{}).Generation != before {
		t.Error("the StatefulSet changed")
	}
}
