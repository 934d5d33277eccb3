package v1beta2_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"
	kstatus "sigs.k8s.io/cli-utils/pkg/kstatus/status"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/internal/testenv/specgen"
	"github.com/redis-operator/redis-operator/internal/webhook"
)

// The first subtests run while the webhooks are configured but down, as they are while the operator is away.
func TestAgainstAPIServer(t *testing.T) {
	env := testenv.Start(t, testenv.WithWebhooks("../../config/webhook/manifests.yaml"))
	run := func(name string, test func(*testing.T, *user)) {
		t.Run(name, func(t *testing.T) { test(t, newUser(t, env)) })
	}
	run("the CRDs alone refuse", testCRDRefusals)
	run("the CRDs alone refuse numbers that Go cannot hold", testHugeNumbers)
	run("kstatus", testKstatus)
	run("scale", testScale)

	legacy := newUser(t, env)
	storeLegacyResources(t, env, legacy)

	env.RunManager(t, webhook.Setup)
	testenv.Eventually(t, func() error {
		if legacy.try(t, redis, server(`image: ""`)) == nil {
			return errors.New("the webhooks do not answer")
		}
		return nil
	})
	run("refusals", testAllRefusals)
	run("generated resources", testGeneratedResources)
	run("defaults only add", testDefaultsOnlyAdd)
	run("a default does not outlive its block", testRemovingADefaultedBlock)
	run("warnings", testWarningsReachTheUser)
	run("numbers that Go cannot hold", testHugeNumbers)
	run("what a new instance would not get", testUnmetRequests)
	run("changes to a running instance", testChangesWhileRunning)
	run("name collisions", testCollisions)
	t.Run("stored resources stay updatable", func(t *testing.T) { testRatcheting(t, legacy) })
}

// user sends manifests to a namespace of its own. They are unstructured, so
// that they arrive as written, and not as the Go types would spell them.
type user struct {
	client.Client
	warnings []string
}

func newUser(t *testing.T, env *testenv.Env) *user {
	t.Helper()
	u := &user{}
	config := rest.CopyConfig(env.Config)
	config.WarningHandlerWithContext = u
	direct, err := client.New(config, client.Options{Scheme: env.Scheme})
	must(t, err)
	u.Client = client.WithFieldValidation(client.NewNamespacedClient(direct, env.Namespace(t)), metav1.FieldValidationStrict)
	return u
}

func (u *user) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	u.warnings = append(u.warnings, text)
}

func asWritten(t *testing.T, kind string, patches ...string) *unstructured.Unstructured {
	t.Helper()
	object := &unstructured.Unstructured{}
	must(t, object.UnmarshalJSON(manifest(t, kind, patches...)))
	return object
}

func (u *user) try(t *testing.T, kind string, patches ...string) error {
	t.Helper()
	return u.Create(t.Context(), asWritten(t, kind, patches...), client.DryRunAll)
}

func (u *user) create(t *testing.T, kind string, patches ...string) *unstructured.Unstructured {
	t.Helper()
	object := asWritten(t, kind, patches...)
	must(t, u.Create(t.Context(), object))
	return object
}

func (u *user) change(t *testing.T, object client.Object, patch string) error {
	t.Helper()
	return u.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, toJSON(t, patch)))
}

func (u *user) setStatus(t *testing.T, object client.Object, status string) {
	t.Helper()
	must(t, u.Status().Patch(t.Context(), object, client.RawPatch(types.MergePatchType, toJSON(t, "status: "+status))))
}

func refusedFor(err error, parts ...string) error {
	for _, part := range parts {
		if !apierrors.IsInvalid(err) || !strings.Contains(err.Error(), part) {
			return fmt.Errorf("want a refusal with %q, got: %w", part, err)
		}
	}
	return nil
}

func testCRDRefusals(t *testing.T, u *user) {
	// One stored value that the Go types cannot hold would stop the operator's watch for all.
	must(t, refusedFor(u.try(t, redis, server(`redisSecret: {name: s, rotationOverlap: 1d}`)), "rotationOverlap"))
	for _, tc := range refusals {
		err := u.try(t, tc.kind, tc.patch)
		if tc.inCRD {
			err = refusedFor(err, tc.field, tc.cause)
		}
		if err != nil {
			t.Errorf("%s with %s: %v", tc.kind, tc.patch, err)
		}
	}
}

func testAllRefusals(t *testing.T, u *user) {
	for _, tc := range refusals {
		if err := refusedFor(u.try(t, tc.kind, tc.patch), tc.field, tc.cause); err != nil {
			t.Errorf("%s with %s: %v", tc.kind, tc.patch, err)
		}
	}
	for _, tc := range accepted {
		if err := u.try(t, tc.kind, tc.patch); err != nil {
			t.Errorf("%s with %s: %v", tc.kind, tc.patch, err)
		}
	}
}

func testKstatus(t *testing.T, u *user) {
	condition := func(conditionType, status string) string {
		return `{observedGeneration: 1, conditions: [{type: ` + conditionType + `, status: "` + status +
			`", reason: Test, message: "", lastTransitionTime: "2026-01-01T00:00:00Z"}]}`
	}
	for _, kind := range kinds {
		object := u.create(t, kind)
		expect := func(when string, want kstatus.Status) {
			t.Helper()
			got, err := kstatus.Compute(object)
			must(t, err)
			if got.Status != want {
				t.Errorf("%s %s is %s, want %s", kind, when, got.Status, want)
			}
		}
		expect("when new", kstatus.InProgressStatus)
		u.setStatus(t, object, condition(v1beta2.ConditionReconciling, "True"))
		expect("when reconciling", kstatus.InProgressStatus)
		u.setStatus(t, object, condition(v1beta2.ConditionStalled, "True"))
		expect("when stalled", kstatus.FailedStatus)
		u.setStatus(t, object, condition(v1beta2.ConditionReady, "True"))
		expect("when ready", kstatus.CurrentStatus)
		must(t, u.change(t, object, server(`image: valkey`)))
		expect("after an edit", kstatus.InProgressStatus)
	}
}

func testScale(t *testing.T, u *user) {
	for _, kind := range []string{replication, sentinel, cluster} {
		object := instance(t, kind)
		must(t, u.Create(t.Context(), object))
		u.setStatus(t, object, `{replicas: 2, selector: app=cache}`)
		scale := &autoscalingv1.Scale{}
		must(t, u.SubResource("scale").Get(t.Context(), object, scale))
		if scale.Spec.Replicas != 3 || scale.Status != (autoscalingv1.ScaleStatus{Replicas: 2, Selector: "app=cache"}) {
			t.Errorf("%s has scale %+v", kind, scale)
		}
		scaleTo := func(size int32) error {
			scale.Spec.Replicas = size
			return u.SubResource("scale").Update(t.Context(), object, client.WithSubResourceBody(scale))
		}
		must(t, scaleTo(5))
		if kind != sentinel {
			must(t, refusedFor(scaleTo(0), "spec.clusterSize", "has no volume"))
		}
		must(t, refusedFor(scaleTo(101), "spec.clusterSize"))
		must(t, u.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		if size := reflect.ValueOf(object).Elem().FieldByName("Spec").FieldByName("ClusterSize").Int(); size != 5 {
			t.Errorf("%s has clusterSize %d after scaling to 5", kind, size)
		}
	}
}

func testGeneratedResources(t *testing.T, u *user) {
	rapid.Check(t, func(t *rapid.T) {
		resource := specgen.Instance().Draw(t, "resource")
		if err := u.Create(t.Context(), resource, client.DryRunAll); err != nil {
			t.Fatal(err)
		}
		admitted := resource.DeepCopyObject()
		resource.Default()
		if diff := cmp.Diff(admitted, resource); diff != "" {
			t.Fatalf("admission left defaults out:\n%s", diff)
		}
	})
}

func testDefaultsOnlyAdd(t *testing.T, u *user) {
	const given = `
spec:
  kubernetesConfig:
    redisSecret: {name: s}
    minReadySeconds: 0
    resources: {limits: {cpu: 1000m, memory: 1024Mi}, requests: {cpu: 1}}
  env: [{name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}]
  tolerations: []
  readinessProbe: {timeoutSeconds: 0}
  TLS: {secret: {secretName: s}, cert: ""}
  storage:
    volumeClaimTemplate:
      metadata: {labels: {a: b}, annotations: {c: d}}
      spec: {resources: {requests: {storage: 1024Mi}}}`
	const added = `
spec:
  kubernetesConfig: {redisSecret: {key: password}}
  readinessProbe: {periodSeconds: 10, successThreshold: 1, failureThreshold: 3}
  TLS: {key: tls.key}
  storage: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce]}}}`
	if diff := cmp.Diff(asWritten(t, redis, given, added).Object["spec"], u.create(t, redis, given).Object["spec"]); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

// A defaulted key that stayed behind would be refused for having no name.
func testRemovingADefaultedBlock(t *testing.T, u *user) {
	for _, patch := range []string{server(`redisSecret: {name: s}`), `{}`} {
		must(t, u.Apply(t.Context(), client.ApplyConfigurationFromUnstructured(asWritten(t, redis, patch)), client.FieldOwner("gitops")))
	}
	var stored v1beta2.Redis
	must(t, u.Get(t.Context(), client.ObjectKey{Name: "cache"}, &stored))
	if secret := stored.Spec.KubernetesConfig.RedisSecret; secret != nil {
		t.Errorf("redisSecret is still %+v", secret)
	}
}

func testWarningsReachTheUser(t *testing.T, u *user) {
	expect := func(count int) {
		t.Helper()
		if len(u.warnings) != count || count > 0 && !strings.Contains(u.warnings[0], "OrderedReady") {
			t.Errorf("want %d warnings about OrderedReady, got %q", count, u.warnings)
		}
		u.warnings = nil
	}
	object := u.create(t, replication, `spec: {podManagementPolicy: OrderedReady}`)
	expect(1)
	must(t, u.change(t, object, `metadata: {finalizers: [example.com/test]}`))
	expect(0)
	must(t, u.change(t, object, `spec: {clusterSize: 5}`))
	expect(1)
}

func testCollisions(t *testing.T, u *user) {
	u.create(t, redis, named("cache-s"))
	cache := u.create(t, replication)
	// The webhook reads a cache, which learns of the two a moment later.
	testenv.Eventually(t, func() error {
		return errors.Join(
			refusedFor(u.try(t, redis), "metadata.name", "StatefulSet cache", "RedisReplication cache"),
			refusedFor(u.try(t, replication, named("cache-s")), "Redis cache-s"),
		)
	})
	must(t, refusedFor(u.try(t, cluster), "Service cache-master"))
	must(t, refusedFor(u.try(t, redis, named("cache-headless")), "Service cache-headless"))
	must(t, refusedFor(u.change(t, cache, `spec: {sentinel: {size: 3, `+image+`}}`), "StatefulSet cache-s"))
	must(t, u.try(t, sentinel))
	if err := u.try(t, replication); !apierrors.IsAlreadyExists(err) {
		t.Errorf("creating a resource twice: %v", err)
	}
}

const brokenReplication = `
metadata: {name: 1.aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa, finalizers: [example.com/test]}
spec:
  clusterSize: 40
  kubernetesConfig: {redisSecret: {key: password}, imagePullPolicy: always}
  acl: {secret: {secretName: a}, persistentVolumeClaim: b}
  redisConfig: {dynamicConfig: [maxmemory]}
  livenessProbe: {periodSeconds: 5}
  sentinel: {size: 3, image: s, quorum: many}`

// storeLegacyResources stores what an older CRD with no rules allowed, and then upgrades the CRD.
func storeLegacyResources(t *testing.T, env *testenv.Env, u *user) {
	crds := clientset.NewForConfigOrDie(env.Config).ApiextensionsV1().CustomResourceDefinitions()
	swapSchema := func(schema *apiextensionsv1.JSONSchemaProps) *apiextensionsv1.JSONSchemaProps {
		definition, err := crds.Get(t.Context(), "redisreplications."+v1beta2.GroupVersion.Group, metav1.GetOptions{})
		must(t, err)
		validation := definition.Spec.Versions[0].Schema
		validation.OpenAPIV3Schema, schema = schema, validation.OpenAPIV3Schema
		_, err = crds.Update(t.Context(), definition, metav1.UpdateOptions{})
		must(t, err)
		return schema
	}
	current := swapSchema(&apiextensionsv1.JSONSchemaProps{Type: "object", XPreserveUnknownFields: new(true)})
	testenv.Eventually(t, func() error { return u.Create(t.Context(), asWritten(t, replication, brokenReplication)) })
	swapSchema(current)
	testenv.Eventually(t, func() error { return refusedFor(u.try(t, replication, `spec: {clusterSize: 40}`), "spec.clusterSize") })

	u.create(t, redis, named("twin"))
	u.create(t, replication, named("twin"))
}

func testRatcheting(t *testing.T, u *user) {
	broken := asWritten(t, replication, brokenReplication)
	must(t, u.change(t, broken, `metadata: {labels: {team: shop}}`))
	if broken.GetGeneration() != 1 {
		t.Errorf("a new label led to generation %d", broken.GetGeneration())
	}
	u.setStatus(t, broken, `{masterNode: a}`)
	must(t, u.change(t, broken, server(`image: valkey`)))
	must(t, u.change(t, broken, `spec: {clusterSize: 3}`))
	must(t, refusedFor(u.change(t, broken, `spec: {clusterSize: 41}`), "spec.clusterSize"))
	must(t, refusedFor(u.change(t, broken, server(`imagePullPolicy: never`)), "imagePullPolicy"))

	must(t, u.Delete(t.Context(), broken))
	must(t, u.change(t, broken, `metadata: {finalizers: null}`))
	if err := u.Get(t.Context(), client.ObjectKeyFromObject(broken), broken); !apierrors.IsNotFound(err) {
		t.Errorf("after its finalizer was removed: %v", err)
	}

	must(t, u.change(t, asWritten(t, redis, named("twin")), server(`image: valkey`)))
}
