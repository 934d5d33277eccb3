package install

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/redis-operator/redis-operator/internal/options"
)

func kustomize(t *testing.T, directory string) string {
	t.Helper()
	return run(t, "", "kubectl", "kustomize", directory)
}

// comparableObjects drops what the two ways of installing say differently on purpose.
func comparableObjects(t *testing.T, manifests string) map[string]unstructured.Unstructured {
	objects := map[string]unstructured.Unstructured{}
	for _, object := range decode(t, manifests) {
		labels := object.GetLabels()
		for key := range labels {
			if !strings.HasPrefix(key, "rbac.authorization.k8s.io/") {
				delete(labels, key)
			}
		}
		if len(labels) == 0 {
			labels = nil
		}
		object.SetLabels(labels)
		object.SetAnnotations(nil)
		if strings.HasPrefix(object.GetKind(), "ValidatingAdmissionPolicy") {
			object.SetNamespace("") // Kustomize does not know that these kinds have none. The API server ignores it.
		}
		unstructured.RemoveNestedField(object.Object, "spec", "template")
		objects[object.GetKind()+"/"+object.GetName()] = object
	}
	delete(objects, "Namespace/redis-operator")
	return objects
}

func TestChartAndKustomizationAgree(t *testing.T) {
	fromChart, fromConfig := template(t, "redis-operator"), kustomize(t, "../../config/default")
	if diff := cmp.Diff(comparableObjects(t, fromConfig), comparableObjects(t, fromChart)); diff != "" {
		t.Errorf("objects differ; `make generate` updates the generated ones (-config +chart):\n%s", diff)
	}
	if diff := cmp.Diff(operatorOptions(t, fromConfig), operatorOptions(t, fromChart), cmpopts.IgnoreFields(options.Options{}, "Log")); diff != "" {
		t.Errorf("options differ (-config +chart):\n%s", diff)
	}
	chartPod, configPod := deployment(t, fromChart).Spec.Template.Spec, deployment(t, fromConfig).Spec.Template.Spec
	if diff := cmp.Diff(configPod, chartPod, cmpopts.IgnoreFields(chartPod.Containers[0], "Args", "Env")); diff != "" {
		t.Errorf("pods differ (-config +chart):\n%s", diff)
	}
}

func TestKustomizationListsEveryCRD(t *testing.T) {
	files, err := filepath.Glob("../../config/crd/bases/*.yaml")
	check(t, err)
	if listed := len(decode(t, kustomize(t, "../../config/crd"))); listed != len(files) || listed == 0 {
		t.Errorf("%d of %d CRDs are listed", listed, len(files))
	}
}

func TestOneImageSettingReachesTheAgent(t *testing.T) {
	const name = "--set=redisOperator.imageName=registry.example:5000/operator"
	digest := "v1@sha256:" + strings.Repeat("a", 64)
	for want, manifests := range map[string]string{
		"redis-operator:v0.2.0":                    template(t, "ops", noCRDs),
		"registry.example:5000/operator:1234567":   template(t, "ops", noCRDs, name, "--set=redisOperator.imageTag=1234567"),
		"registry.example:5000/operator:1.10":      template(t, "ops", noCRDs, name, "--set=redisOperator.imageTag=1.10"),
		"registry.example:5000/operator:0":         template(t, "ops", noCRDs, name, "--set=redisOperator.imageTag=0"),
		"registry.example:5000/operator:20260101":  template(t, "ops", noCRDs, name, "--values=testdata/numeric-tag.yaml"),
		"registry.example:5000/operator:" + digest: template(t, "ops", noCRDs, name, "--set=redisOperator.imageTag="+digest),
		"registry.example/redis-operator:v0.2.0":   template(t, "ops", noCRDs, "--values=testdata/opstree-values.yaml"),
		"registry.example:5000/operator:7":         kustomize(t, "testdata/overlay"),
	} {
		if operator, agent := container(t, manifests).Image, operatorOptions(t, manifests).AgentImage; operator != want || agent != want {
			t.Errorf("operator %s, agent %s, want %s", operator, agent, want)
		}
	}
}

func TestOverlayMovesTheNamespace(t *testing.T) {
	manifests := kustomize(t, "testdata/overlay")
	for _, webhook := range ofKind[admissionv1.ValidatingWebhookConfiguration](t, manifests, "ValidatingWebhookConfiguration")[0].Webhooks {
		if got := webhook.ClientConfig.Service.Namespace; got != "elsewhere" {
			t.Errorf("webhook %s calls into %s", webhook.Name, got)
		}
	}
	for _, binding := range ofKind[rbacv1.ClusterRoleBinding](t, manifests, "ClusterRoleBinding") {
		if got := binding.Subjects[0].Namespace; got != "elsewhere" {
			t.Errorf("%s binds an account in %s", binding.Name, got)
		}
	}
}

func TestOpstreeValuesTakeEffect(t *testing.T) {
	manifests := template(t, "ops", noCRDs, "--values=testdata/opstree-values.yaml")
	got := operatorOptions(t, manifests)
	if got.MaxConcurrentReconciles != 5 || got.ClientQPS != 0.5 || got.MetricsAddress != ":9090" || got.PprofAddress != ":6060" ||
		got.Webhooks.Enabled || !slices.Equal(got.Ignored, []string{"EXEC_COMMAND_TIMEOUT", "GenerateConfigInInitContainer"}) {
		t.Errorf("got %+v", got)
	}
	d := deployment(t, manifests)
	if d.Name != "redis-operator" || !cmp.Equal(d.Spec.Selector.MatchLabels, map[string]string{"name": "redis-operator"}) {
		t.Errorf("Deployment %s with selector %v cannot replace Opstree's in place", d.Name, d.Spec.Selector)
	}
}

func TestWebhooksSelectTheWatchedNamespaces(t *testing.T) {
	for flag, want := range map[string][]string{
		"--set=replicas=1":                           nil,
		"--set=rbac.scope=namespace":                 {"ops"},
		`--set=redisOperator.watchNamespace=b\, a`:   {"a", "b"},
		"--set=redisOperator.watchNamespace={a,123}": {"123", "a"},
		"--set=redisOperator.env[0].name=WATCH_NAMESPACE,redisOperator.env[0].value=c": {"c"},
	} {
		manifests := template(t, "ops", noCRDs, flag)
		if got := operatorOptions(t, manifests).WatchNamespaces; !slices.Equal(got, want) {
			t.Errorf("%s: the operator watches %v, want %v", flag, got, want)
		}
		for _, kind := range []string{"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"} {
			// The two kinds have the selector in the same place.
			for _, webhook := range ofKind[admissionv1.MutatingWebhookConfiguration](t, manifests, kind)[0].Webhooks {
				var got []string
				if webhook.NamespaceSelector != nil {
					got = webhook.NamespaceSelector.MatchExpressions[0].Values
				}
				if !slices.Equal(got, want) {
					t.Errorf("%s: %s selects %v, want %v", flag, webhook.Name, got, want)
				}
			}
		}
	}
}

func TestCertManagerTakesOverTheCertificate(t *testing.T) {
	for _, flag := range []string{"--set=issuer.kind=ClusterIssuer", "--set=issuer.type=acme"} {
		manifests := template(t, "ops", noCRDs, "--values=testdata/opstree-values.yaml", "--set=redisOperator.webhook=true,certmanager.enabled=true", flag)
		if got := operatorOptions(t, manifests).Webhooks; got != (options.Webhooks{Enabled: true, Port: 9443}) {
			t.Errorf("the operator is told %+v", got)
		}
		if got := deployment(t, manifests).Spec.Template.Spec.Volumes[0].Secret.SecretName; got != "webhook-server-cert" {
			t.Errorf("the pod mounts %s", got)
		}
		for text, want := range map[string]int{
			"cert-manager.io/inject-ca-from: ops/serving-cert": 2,
			"apiVersion: cert-manager.io/v1":                   2,
			"- webhook-service.ops.svc":                        1,
			"webhookconfigurations":                            0,
		} {
			if got := strings.Count(manifests, text); got != want {
				t.Errorf("%s: %q is rendered %d times, want %d", flag, text, got, want)
			}
		}
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	fractionalTag := filepath.Join(t.TempDir(), "values.yaml")
	check(t, os.WriteFile(fractionalTag, []byte("redisOperator: {imageTag: 1.10}"), 0o600))
	for flag, want := range map[string]string{
		"--set=rbac.scope=Cluster":                        "scope",
		"--set=redisOperator.webhook=on":                  "webhook",
		"--set=redisOperator.imageName=operator:v1":       "imageName",
		"--set=redisOperator.watchNamespace=Prod":         "watchNamespace",
		"--set=manager.config.maxConcurrentReconciles=0":  "maxConcurrentReconciles",
		"--set=monitoring.dashboard=true":                 "dashboard",
		"--set=certmanager.enabled=true,issuer.type=acme": "issuer.server",
		"--values=" + fractionalTag:                       "imageTag",
	} {
		output, err := exec.CommandContext(t.Context(), "helm", "template", chart, noCRDs, flag).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: got %v, want a refusal that names %s:\n%.500s", flag, err, want, output)
		}
	}
}

func TestTheOperatorLeavesALostNodeSoonUnlessTheUserSaysOtherwise(t *testing.T) {
	const notReady, unreachable = "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"
	for tolerations, want := range map[string][]string{
		`[]`:   {notReady, unreachable},
		`null`: {notReady, unreachable},
		`[{"key": "dedicated", "operator": "Exists"}]`:                      {"dedicated", notReady, unreachable},
		`[{"operator": "Exists", "effect": "NoSchedule"}]`:                  {"", notReady, unreachable},
		`[{"operator": "Exists"}]`:                                          {""},
		`[{"key": "node.kubernetes.io/unreachable", "operator": "Exists"}]`: {unreachable, notReady},
	} {
		var got []string
		for _, toleration := range deployment(t, template(t, "ops", noCRDs, "--set-json=tolerations="+tolerations)).Spec.Template.Spec.Tolerations {
			got = append(got, toleration.Key)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", tolerations, got, want)
		}
	}
}

func TestOnlySeveralReplicasGetAPodDisruptionBudget(t *testing.T) {
	for flag, want := range map[string]bool{"replicas=2": true, "pdb=null": true, "replicas=1": false, "pdb.enabled=false": false} {
		if got := strings.Contains(template(t, "ops", noCRDs, "--set="+flag), "kind: PodDisruptionBudget"); got != want {
			t.Errorf("%s: got %t", flag, got)
		}
	}
}
