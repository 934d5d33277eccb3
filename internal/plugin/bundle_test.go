package plugin_test

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/testenv"
	"github.com/redis-operator/redis-operator/k8sutils"
)

// canaries has a secret that starts with "canary" in each place where users put one, by design or by mistake.
const canaries = `
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisReplication
metadata:
  name: store
  annotations:
    kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"env": [{"value": "canary-applied"}]}}'
    example.com/token: canary-annotation
spec:
  clusterSize: 1
  promotionToken: canary-promotion
  kubernetesConfig: {image: "redis:8", service: {annotations: {example.com/key: canary-service}}}
  env: [{name: REDIS_PASSWORD, value: canary-env}]
  redisConfig: {additionalRedisConfig: extra, dynamicConfig: [masterauth canary-dynamic, maxmemory-policy allkeys-lru]}
  redisExporter: {enabled: true, image: exporter, env: [{name: REDIS_ADDR, value: "redis://:canary-url@localhost"}]}
  sidecars: [{name: side, image: side, command: [sh, -c, login canary-command], env: [{name: A, value: canary-sidecar}]}]
  initContainer: {enabled: true, image: init, args: [--token=canary-argument]}
  livenessProbe: {exec: {command: [redis-cli, -a, canary-probe]}}
  readinessProbe: {httpGet: {port: 80, path: /canary-path, httpHeaders: [{name: Authorization, value: canary-header}]}}
  storage: {volumeMount: {volume: [{name: extra, csi: {driver: vault, volumeAttributes: {key: canary-volume}}}]}}
status:
  observedGeneration: 1
  replicaOf: {linkUp: false, demotionToken: canary-demotion}
  conditions:
    - {type: Stalled, status: "True", reason: PodCannotStart, lastTransitionTime: "2027-01-01T00:00:00Z",
       message: "container side keeps exiting (Error, code 1): canary-output"}
    - {type: PartlyApplied, status: "True", reason: Why, lastTransitionTime: "2027-01-01T00:00:00Z", message: "It repeats canary-env"}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: Redis
metadata: {name: bystander}
spec: {kubernetesConfig: {image: "redis:8"}, redisConfig: {additionalRedisConfig: "requirepass canary-pasted"}}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisUser
metadata: {name: orders}
spec: {instance: {kind: RedisReplication, name: store}, rules: ["+@read ~canary-key:* >canary-rule"]}
---
apiVersion: redis.redis.opstreelabs.in/v1beta2
kind: RedisBackup
metadata: {name: first}
spec:
  source: {kind: RedisReplication, name: store}
  s3: {bucket: backups, endpoint: "https://key:canary-endpoint@s3?signature=canary-query", proxy: "http://user:canary-proxy@proxy"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: extra}
data: {redis-additional.conf: "# canary-comment\nhz 20\nrequirepass canary-config", other: canary-other}
---
apiVersion: v1
kind: Secret
metadata: {name: store-agent, labels: {app: store, redis_setup_type: replication}}
stringData: {password: canary-secret}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, labels: {app.kubernetes.io/name: redis-operator}}
spec:
  selector: {matchLabels: {a: b}}
  template:
    metadata: {labels: {a: b}}
    spec: {containers: [{name: operator, image: operator, args: [--leader-elect], env: [{name: HTTPS_PROXY, value: canary-operator}]}]}
`

// createAll also stores each status.
func (u user) createAll(manifests string) {
	u.Helper()
	for manifest := range strings.SplitSeq(manifests, "\n---\n") {
		object := &unstructured.Unstructured{}
		u.must(yaml.Unmarshal([]byte(manifest), object))
		status := object.Object["status"]
		u.must(u.client.Create(u.Context(), object))
		if status != nil {
			object.Object["status"] = status
			u.must(u.client.Status().Update(u.Context(), object))
		}
	}
}

// createWorkload makes what the operator, the StatefulSet controller and a kubelet would of the canaries.
func (u user) createWorkload() {
	r, backup := &v1beta2.RedisReplication{}, &v1beta2.RedisBackup{}
	u.must(errors.Join(u.client.Get(u.Context(), key("store"), r), u.client.Get(u.Context(), key("first"), backup)))
	r.Default()
	sets := k8sutils.Describe(r, k8sutils.Platform{AgentImage: "operator"})
	set := sets[0].StatefulSet(agentapi.Settings{})
	pod := &corev1.Pod{ObjectMeta: set.Spec.Template.ObjectMeta, Spec: set.Spec.Template.Spec}
	pod.Name = "store-0"
	u.must(errors.Join(u.client.Create(u.Context(), set), u.client.Create(u.Context(), pod), u.client.Create(u.Context(), k8sutils.SaveJob(backup, sets))))
	ended := corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1, Reason: "Error", Message: "canary-termination"}}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "side", State: ended}}
	u.must(u.client.Status().Update(u.Context(), pod))
	for reason, message := range map[string]string{"Unhealthy": "Liveness probe failed: canary-event", "Failed": "Cannot pull for canary-sidecar"} {
		u.must(u.client.Create(u.Context(), &corev1.Event{
			ObjectMeta: metav1.ObjectMeta{GenerateName: "event-"}, Reason: reason, Message: message,
			InvolvedObject: corev1.ObjectReference{Kind: "Pod", Namespace: u.namespace, Name: pod.Name},
		}))
	}
}

// bundle runs `report`, fails on any canary, and returns the files by their paths within the bundle's folder.
func (u user) bundle(arguments string) map[string]string {
	u.Helper()
	name := filepath.Join(u.TempDir(), "bundle.tar.gz")
	u.expect("report --file "+name+" "+arguments, 0, name)
	file, err := os.Open(name)
	u.must(err)
	defer file.Close()
	plain, err := gzip.NewReader(file)
	u.must(err)
	files := map[string]string{}
	for archive := tar.NewReader(plain); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		u.must(err)
		content, err := io.ReadAll(archive)
		u.must(err)
		_, path, _ := strings.Cut(header.Name, "/")
		files[path] = string(content)
		for line := range strings.Lines(path + "\n" + files[path]) {
			if strings.Contains(line, "canary") {
				u.Errorf("%s gives away: %s", path, line)
			}
		}
	}
}

func (u user) expectFiles(files, wanted map[string]string) {
	u.Helper()
	for path, text := range wanted {
		if !strings.Contains(files[path], text) {
			u.Errorf("%s lacks %q:\n%s", path, text, files[path])
		}
	}
}

func testBundle(u user) {
	u.expect("report", 1, "has no Redis instance")
	u.createAll(canaries)
	u.createWorkload()

	files := u.bundle("store --operator-namespace " + u.namespace)
	u.expectFiles(files, map[string]string{
		"status.txt":                        "docs/troubleshooting.md#podcannotstart",
		"status/redisreplication-store.txt": "container side keeps exiting (Error, code 1): (hidden)",
		"resources/redisreplications.yaml":  "maxmemory-policy allkeys-lru",
		"resources/redisusers.yaml":         "+@read (hidden)",
		"resources/redisbackups.yaml":       "https://s3 (hidden)",
		"resources/statefulsets.yaml":       "image: redis:8",
		"resources/pods.yaml":               "exitCode: 1",
		"resources/jobs.yaml":               "name: first-save-",
		"config/extra.conf":                 "\nhz 20\nrequirepass (hidden)",
		"operator/deployments.yaml":         "--leader-elect",
		"events.txt":                        "Cannot pull for (hidden)",
		"versions.txt":                      "Kubernetes: v1.",
		"missing.txt":                       "The log of store-0/side",
	})
	if _, hasOther := files["resources/redis.yaml"]; hasOther {
		u.Error("the bundle of one instance holds another")
	}
	u.expectFiles(u.bundle("--tail 10"), map[string]string{"resources/redis.yaml": "name: bystander", "missing.txt": "give --operator-namespace"})

	u.allow("reader", "get", "redisreplications")
	u.expectFiles(u.bundle("rrepl/store --as reader"), map[string]string{"status.txt": "Stalled", "missing.txt": "The list of kind Pod: pods is forbidden"})

	u.expect("report store --file "+u.kubeconfig, 1, "file exists")
	u.expect("report store --tail 0", 1, "--tail must be at least 1")
	u.expect("report absent", 1, `no Redis instance named "absent"`)
}

// allow returns once a user has one permission on the operator's resources.
func (u user) allow(name, verb string, resources ...string) {
	group := v1beta2.GroupVersion.Group
	u.must(u.client.Create(u.Context(), &rbacv1.Role{
		ObjectMeta: named(name), Rules: []rbacv1.PolicyRule{{APIGroups: []string{group}, Resources: resources, Verbs: []string{verb}}},
	}))
	u.must(u.client.Create(u.Context(), &rbacv1.RoleBinding{
		ObjectMeta: named(name), RoleRef: rbacv1.RoleRef{Kind: "Role", Name: name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: name}},
	}))
	testenv.Eventually(u.T, func() error {
		review := &authorizationv1.LocalSubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: name, ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: u.namespace, Group: group, Resource: resources[0], Verb: verb},
		}}
		if err := u.client.Create(u.Context(), review); err != nil || review.Status.Allowed {
			return err
		}
		return errors.New("the role is not in force yet")
	})
}

func key(name string) client.ObjectKey { return client.ObjectKey{Name: name} }
