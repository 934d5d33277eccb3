package v1beta2_test

import (
	"fmt"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/internal/testenv"
)

func testHugeNumbers(t *testing.T, u *user) {
	for patch, field := range map[string]string{
		`spec: {clusterSize: 2147483648}`:                         "spec.clusterSize",
		server(`minReadySeconds: 2147483648`):                     "spec.kubernetesConfig.minReadySeconds",
		`spec: {livenessProbe: {periodSeconds: -2147483649}}`:     "spec.livenessProbe.periodSeconds",
		`spec: {livenessProbe: {tcpSocket: {port: 2147483648}}}`:  "spec.livenessProbe.tcpSocket.port",
		`spec: {terminationGracePeriodSeconds: 1.0e+19}`:          "spec.terminationGracePeriodSeconds",
		server(`resources: {limits: {memory: "1e1.5"}}`):          "spec.kubernetesConfig.resources.limits.memory",
		server(`resources: {requests: {memory: "1e2000000000"}}`): "spec.kubernetesConfig.resources.requests.memory",
	} {
		if err := refusedFor(u.try(t, replication, patch), field); err != nil {
			t.Errorf("%s: %v", patch, err)
		}
	}
}

func testUnmetRequests(t *testing.T, u *user) {
	const nodeConf = `nodeConfVolumeClaimTemplate: {spec: {storageClassName: fast}}`
	for _, tc := range []struct{ kind, patch, field, cause string }{
		{cluster, `spec: {storage: {` + persistent + `}}`, "spec.storage.volumeClaimTemplate", "persistenceEnabled"},
		{cluster, `spec: {persistenceEnabled: true}`, "spec.storage", "creates no volume"},
		{cluster, `spec: {storage: {` + nodeConf + `}}`, "spec.storage.nodeConfVolumeClaimTemplate", "nodeConfVolume is true"},
		{redis, `spec: {storage: {volumeClaimTemplate: {spec: {volumeMode: Filesystem}}}}`, "spec.storage.volumeClaimTemplate", "creates no volume"},
		{replication, `spec: {storage: {volumeClaimTemplate: {metadata: {name: data}}}}`, "spec.storage.volumeClaimTemplate", "creates no volume"},
		{redis, claimSpec(`resources: {requests: {storage: 512m}}`), "requests.storage", "at least 1Mi"},
		{redis, `spec: {acl: {secret: {secretName: ""}}}`, "spec.acl.secret.secretName", "no ACL"},
	} {
		if err := refusedFor(u.try(t, tc.kind, tc.patch), tc.field, tc.cause); err != nil {
			t.Errorf("%s with %s: %v", tc.kind, tc.patch, err)
		}
	}
}

// run gives the resource a StatefulSet on port 6379, with no TLS and no claims.
func (u *user) run(t *testing.T, owner *unstructured.Unstructured, name string) {
	labels := map[string]string{"app": name}
	container := corev1.Container{Name: name, Image: "redis", Env: []corev1.EnvVar{{Name: "REDIS_PORT", Value: "6379"}}}
	must(t, u.Create(t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: name, OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(owner, owner.GroupVersionKind())}},
		Spec: appsv1.StatefulSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: corev1.PodSpec{Containers: []corev1.Container{container}}},
		},
	}))
}

func testChangesWhileRunning(t *testing.T, u *user) {
	for i, tc := range []struct{ kind, suffix, change, undo, field string }{
		{redis, "", `storage: {` + persistent + `}`, `storage: null`, "spec.storage.volumeClaimTemplate"},
		{replication, "", `clusterSize: 1, storage: {` + persistent + `}`, `storage: null`, "spec.storage.volumeClaimTemplate"},
		{cluster, "-leader", `port: 7000`, `port: null`, "spec.port"},
		{cluster, "-leader", `storage: {nodeConfVolume: true}`, `storage: null`, "spec.storage.nodeConfVolume"},
	} {
		name, change := fmt.Sprint("cache", i), "spec: {"+tc.change+"}"
		object := u.create(t, tc.kind, named(name))
		must(t, u.change(t, object, change)) // Nothing runs yet.
		u.run(t, object, name+tc.suffix)
		must(t, u.change(t, object, server(`image: valkey`)))
		must(t, u.change(t, object, "spec: {"+tc.undo+"}"))
		// The webhook reads a cache, which learns of the StatefulSet a moment later.
		dryRun := &user{Client: client.NewDryRunClient(u.Client)}
		testenv.Eventually(t, func() error {
			return refusedFor(dryRun.change(t, object.DeepCopy(), change), tc.field, "while the instance runs")
		})
	}
}

// numbered returns count items, made from a format with one %d.
func numbered(count int, format string) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return strings.Join(items, ", ")
}

func TestLimitsAreExact(t *testing.T) {
	text := func(size int) string { return strings.Repeat("x", size) }
	for _, tc := range []struct {
		field string
		limit int
		patch func(int) string
	}{
		{"metadata.labels", 256, func(n int) string { return `metadata: {labels: {` + numbered(n, "k%d: v") + `}}` }},
		{"metadata.annotations", 64 << 10, func(n int) string { return `metadata: {annotations: {k: ` + text(n-1) + `}}` }},
		{"spec.kubernetesConfig.service.annotations", 64 << 10, func(n int) string { return server(`service: {annotations: {k: ` + text(n-1) + `}}`) }},
		{"spec.sidecars", 32, func(n int) string { return `spec: {sidecars: [` + numbered(n, "{name: c%d, image: i}") + `]}` }},
		{"spec.env", 1000, func(n int) string { return `spec: {env: [` + numbered(n, "{name: V%d}") + `]}` }},
		{"spec.env[0].value", 100 << 10, func(n int) string { return `spec: {env: [{name: V, value: ` + text(n) + `}]}` }},
		{"spec.kubernetesConfig.resources.limits.cpu", 10000, func(n int) string { return server(fmt.Sprintf(`resources: {limits: {cpu: %d}}`, n)) }},
	} {
		for _, kind := range kinds {
			if errs := defaulted(t, kind, tc.patch(tc.limit)).Validate(); len(errs) > 0 {
				t.Errorf("%s at the limit of %s: %v", kind, tc.field, errs)
			}
			if errs := defaulted(t, kind, tc.patch(tc.limit+1)).Validate(); len(errs) != 1 || errs[0].Field != tc.field {
				t.Errorf("%s past the limit of %s: %v", kind, tc.field, errs)
			}
		}
	}
}
