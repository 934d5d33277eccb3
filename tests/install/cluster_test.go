package install

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/redis-operator/redis-operator/internal/webhookcert"
)

type cluster struct {
	config *rest.Config
	client.Client
}

// startCluster starts an API server, and points helm and kubectl at it.
func startCluster(t *testing.T) cluster {
	ctrl.SetLogger(logr.Discard())
	environment := &envtest.Environment{}
	config, err := environment.Start()
	check(t, err)
	t.Cleanup(func() { check(t, environment.Stop()) })
	directory := t.TempDir()
	check(t, os.WriteFile(filepath.Join(directory, "kubeconfig"), environment.KubeConfig, 0o600))
	t.Setenv("KUBECONFIG", filepath.Join(directory, "kubeconfig"))
	t.Setenv("KUBECACHEDIR", directory)
	api, err := client.New(config, client.Options{})
	check(t, err)
	return cluster{config, api}
}

// createNamespaces makes namespaces that warn of a Deployment outside the restricted profile.
func (c cluster) createNamespaces(t *testing.T, names ...string) {
	for _, name := range names {
		labels := map[string]string{"pod-security.kubernetes.io/warn": "restricted"}
		check(t, c.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: labels}}))
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 100*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return condition(), nil })
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

// runKeeper runs leader election and the certificate keeper as the manifests configure them,
// with only the rights that they grant.
func (c cluster) runKeeper(t *testing.T, manifests string) {
	opts := operatorOptions(t, manifests)
	opts.MetricsAddress, opts.ProbeAddress = "0", "0"
	config := opts.LimitClient(c.config)
	config.Impersonate.UserName = "system:serviceaccount:" + opts.Namespace + ":redis-operator"
	managerOptions, err := opts.Manager(config, cache.Options{})
	check(t, err)
	managerOptions.Controller.SkipNameValidation = new(true)
	mgr, err := ctrl.NewManager(config, managerOptions)
	check(t, err)
	keeper := webhookcert.NewKeeper(opts.Namespace, opts.Webhooks.CertSecret, opts.Webhooks.Configuration)
	check(t, keeper.Setup(mgr, managerOptions.Cache.HTTPClient))

	stopped := make(chan error, 1)
	go func() { stopped <- mgr.Start(t.Context()) }()
	t.Cleanup(func() { <-stopped })
	select {
	case <-mgr.Elected():
	case <-time.After(time.Minute):
		t.Fatal("not elected")
	}
}

// bundle returns the caBundle of the release's last validating webhook.
func (c cluster) bundle(t *testing.T, namespace string) string {
	var configuration admissionv1.ValidatingWebhookConfiguration
	check(t, c.Get(t.Context(), client.ObjectKey{Name: "redis-operator." + namespace}, &configuration))
	return string(configuration.Webhooks[len(configuration.Webhooks)-1].ClientConfig.CABundle)
}

func crdIdentities(t *testing.T) string {
	return run(t, "", "kubectl", "get", "crds", "--output=jsonpath={.items[*].metadata.uid}")
}

func TestRenderedManifestsApply(t *testing.T) {
	c := startCluster(t)
	c.createNamespaces(t, "a", "b")
	null := regexp.MustCompile(`(?m)(: null|<no value>|<nil>)$`)
	for namespace, flags := range map[string][]string{
		"defaults":   nil,
		"123":        {noCRDs, "--set=rbac.scope=namespace,replicas=2,redisOperator.metrics.secure=true"},
		"opstree":    {noCRDs, "--values=testdata/opstree-values.yaml"},
		"namespaced": {noCRDs, "--set=rbac.scope=namespace,redisOperator.watchNamespace={a,b}"},
		"bare":       {noCRDs, "--set=rbac.enabled=false,redisOperator.metrics.enabled=false,resources=null"},
	} {
		t.Run(namespace, func(t *testing.T) {
			c.createNamespaces(t, namespace)
			manifests := template(t, namespace, flags...)
			if manifests != template(t, namespace, flags...) {
				t.Error("two renderings differ")
			}
			if found := null.FindString(manifests); found != "" {
				t.Errorf("%q is rendered", found)
			}
			operatorOptions(t, manifests)
			run(t, manifests, "kubectl", "apply", "--validate=strict", "--server-side", "--dry-run=server", "--filename=-")
			run(t, manifests, "kubectl", "apply", "--validate=strict", "--filename=-")
		})
	}
	t.Run("applying again keeps the bundle", func(t *testing.T) {
		manifests := template(t, "defaults", noCRDs)
		c.runKeeper(t, manifests)
		eventually(t, "caBundle is set", func() bool { return c.bundle(t, "defaults") != "" })
		version := func() string {
			return run(t, "", "kubectl", "get", "validatingwebhookconfiguration/redis-operator.defaults", "--output=jsonpath={.metadata.generation}")
		}
		before := version()
		run(t, manifests, "kubectl", "apply", "--filename=-")
		if after := version(); after != before {
			t.Errorf("the webhooks went from generation %s to %s", before, after)
		}
	})
	t.Run("kustomization", func(t *testing.T) {
		run(t, "", "kubectl", "apply", "--validate=strict", "--kustomize=../../config/default")
		c.runKeeper(t, kustomize(t, "../../config/default"))
		eventually(t, "caBundle is set", func() bool { return c.bundle(t, "redis-operator") != "" })
		crds := crdIdentities(t)
		run(t, "", "kubectl", "delete", "--kustomize=../../config/operator")
		if crdIdentities(t) != crds {
			t.Error("uninstalling deleted a CRD")
		}
	})
}

func TestHelmLifecycle(t *testing.T) {
	c := startCluster(t)
	c.createNamespaces(t, "ops", "second", "tenant")
	helm := func(args ...string) string {
		return run(t, "", append([]string{"helm", "--namespace=ops"}, args...)...)
	}

	helm("install", "redis-operator", chart)
	crds := crdIdentities(t)
	var record corev1.Secret
	check(t, c.Get(t.Context(), client.ObjectKey{Namespace: "ops", Name: "sh.helm.release.v1.redis-operator.v1"}, &record))
	size := len(record.Data["release"])
	t.Logf("the release record has %d bytes", size)
	if size > corev1.MaxSecretSize*9/10 {
		t.Errorf("the release record has %d bytes, which leaves users' values little room in a Secret", size)
	}
	c.runKeeper(t, template(t, "ops", noCRDs))
	eventually(t, "caBundle is set", func() bool { return c.bundle(t, "ops") != "" })
	bundle := c.bundle(t, "ops")

	helm("upgrade", "redis-operator", olderChart(t))
	helm("upgrade", "redis-operator", chart, "--set=redisOperator.watchNamespace=ops")
	if c.bundle(t, "ops") != bundle {
		t.Error("an upgrade changed caBundle")
	}
	if strings.Contains(run(t, "", "kubectl", "get", "crds", "--output=json"), olderMarker) {
		t.Error("an upgrade left the CRDs as they were")
	}

	helm("install", "redis-operator", chart, "--namespace=second", noCRDs, "--set=redisOperator.watchNamespace=second")
	run(t, "", "kubectl", "create", "rolebinding", "owner", "--namespace=tenant", "--clusterrole=cluster-admin", "--user=tenant")
	helm("install", "redis-operator", chart, "--namespace=tenant", "--kube-as-user=tenant", noCRDs,
		"--set=rbac.scope=namespace,redisOperator.webhook=false")

	helm("uninstall", "redis-operator")
	helm("install", "redis-operator", chart)
	if got := crdIdentities(t); got != crds || len(strings.Fields(got)) != 8 {
		t.Errorf("the CRDs were %q before the uninstall, and are %q", crds, got)
	}
}

const olderMarker = "droppedInTheNextVersion"

// olderChart returns a copy of the chart whose Redis has a differently named field.
func olderChart(t *testing.T) string {
	directory := t.TempDir()
	check(t, os.CopyFS(directory, os.DirFS(chart)))
	path := filepath.Join(directory, "generated/crds/redis.redis.opstreelabs.in_redis.yaml")
	crd, err := os.ReadFile(path)
	check(t, err)
	older := strings.Replace(string(crd), " priorityClassName:", " "+olderMarker+":", 1)
	if older == string(crd) {
		t.Fatal("the CRD has no priorityClassName to rename")
	}
	check(t, os.WriteFile(path, []byte(older), 0o600))
	return directory
}
