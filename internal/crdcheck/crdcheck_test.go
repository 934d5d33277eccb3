package crdcheck

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/discovery"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

type schemaProps = apiextensionsv1.JSONSchemaProps

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// currentCRDs reads the generated CRDs, with edit applied to the schema of the kind Redis.
func currentCRDs(t *testing.T, edit func(root *schemaProps)) envtest.CRDInstallOptions {
	read := envtest.CRDInstallOptions{Paths: []string{"../../config/crd/bases"}, ErrorIfPathMissing: true}
	if err := envtest.ReadCRDFiles(&read); err != nil {
		t.Fatal(err)
	}
	for _, crd := range read.CRDs {
		if crd.Spec.Names.Kind == "Redis" {
			edit(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
		}
	}
	return envtest.CRDInstallOptions{CRDs: read.CRDs, MaxTime: time.Minute}
}

func TestServedCRDs(t *testing.T) {
	ctrl.SetLogger(logr.Discard())
	environment := &envtest.Environment{}
	admin := must(environment.Start())
	t.Cleanup(func() { _ = environment.Stop() })
	withoutRights := must(environment.AddUser(envtest.User{Name: "nobody"}, admin)).Config()
	server := must(discovery.NewDiscoveryClientForConfig(withoutRights)).RESTClient()
	scheme := runtime.NewScheme()
	if err := v1beta2.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	// The empty want stands for no error.
	expect := func(t *testing.T, want string) {
		var got error
		err := wait.PollUntilContextTimeout(t.Context(), pollInterval, time.Minute, true, func(context.Context) (bool, error) {
			got = check(t.Context(), server, scheme, v1beta2.GroupVersion)
			if got == nil {
				return want == "", nil
			}
			return want != "" && strings.Contains(got.Error(), want), nil
		})
		if err != nil {
			t.Fatalf("got %v, want %q", got, want)
		}
	}

	t.Run("missing", func(t *testing.T) { expect(t, "Redis is not installed; RedisBackup is not installed") })
	t.Run("just applied", func(t *testing.T) {
		must(envtest.InstallCRDs(admin, currentCRDs(t, func(*schemaProps) {})))
		if err := Wait(t.Context(), server, scheme, v1beta2.GroupVersion); err != nil {
			t.Fatal(err)
		}
	})
	for _, test := range []struct {
		name string
		edit func(root *schemaProps)
		want string
	}{
		{"field in a list", func(root *schemaProps) {
			delete(root.Properties["spec"].Properties["sidecars"].Items.Schema.Properties, "env")
		}, "operator: Redis lacks .spec.sidecars[].env. Apply"},
		{"newer", func(root *schemaProps) { root.Properties["spec"].Properties["later"] = schemaProps{Type: "string"} }, ""},
		{"empty status, as Opstree's", func(root *schemaProps) {
			root.Properties["status"] = schemaProps{Type: "object"}
		}, "Redis lacks .status."},
		{"status that keeps any field", func(root *schemaProps) {
			root.Properties["status"] = schemaProps{Type: "object", XPreserveUnknownFields: new(true)}
		}, ""},
	} {
		t.Run(test.name, func(t *testing.T) {
			must(envtest.InstallCRDs(admin, currentCRDs(t, test.edit)))
			expect(t, test.want)
		})
	}
}

func TestAbridge(t *testing.T) {
	for fields, want := range map[string]string{"a": "a", "a b c": "a, b, c", "a b c d e": "a, b, c and 2 more"} {
		if got := abridge(strings.Fields(fields)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
