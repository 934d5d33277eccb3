// Package install tests the chart and the kustomization. It needs helm and kubectl on PATH.
package install

import (
	"bytes"
	"errors"
	"io"
	"os/exec"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/yaml"

	"github.com/redis-operator/redis-operator/internal/options"
)

const (
	chart  = "../../charts/redis-operator"
	noCRDs = "--set=crds.enabled=false"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// run returns a command's output. It fails the test on an error, and on a warning such as Pod Security's.
func run(t *testing.T, input string, command ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil || strings.Contains(stderr.String(), "Warning:") {
		t.Fatalf("%s: %v\n%s", strings.Join(command, " "), err, &stderr)
	}
	return string(output)
}

func template(t *testing.T, namespace string, flags ...string) string {
	t.Helper()
	return run(t, "", append([]string{"helm", "template", "redis-operator", chart, "--namespace", namespace}, flags...)...)
}

// decode splits a stream of manifests of any kinds.
func decode(t *testing.T, manifests string) []unstructured.Unstructured {
	t.Helper()
	var objects []unstructured.Unstructured
	for decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests)); ; {
		var object unstructured.Unstructured
		err := decoder.Decode(&object.Object)
		if errors.Is(err, io.EOF) {
			return objects
		}
		check(t, err)
		if object.Object != nil {
			objects = append(objects, object)
		}
	}
}

func ofKind[T any](t *testing.T, manifests, kind string) []T {
	t.Helper()
	var found []T
	for _, object := range decode(t, manifests) {
		if object.GetKind() == kind {
			var typed T
			check(t, runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed))
			found = append(found, typed)
		}
	}
	if len(found) == 0 {
		t.Fatalf("there is no %s", kind)
	}
	return found
}

func deployment(t *testing.T, manifests string) appsv1.Deployment {
	t.Helper()
	return ofKind[appsv1.Deployment](t, manifests, "Deployment")[0]
}

func container(t *testing.T, manifests string) corev1.Container {
	t.Helper()
	return deployment(t, manifests).Spec.Template.Spec.Containers[0]
}

// operatorOptions returns what the operator makes of the rendered arguments and variables.
func operatorOptions(t *testing.T, manifests string) options.Options {
	t.Helper()
	d := deployment(t, manifests)
	fields := map[string]string{
		"metadata.namespace":                  d.Namespace,
		"metadata.annotations['agent-image']": d.Spec.Template.Annotations["agent-image"],
	}
	operator, env := d.Spec.Template.Spec.Containers[0], map[string]string{}
	for _, variable := range operator.Env {
		env[variable.Name] = variable.Value
		if variable.ValueFrom != nil && variable.ValueFrom.FieldRef != nil {
			env[variable.Name] = fields[variable.ValueFrom.FieldRef.FieldPath]
		}
	}
	parsed, err := options.Parse(operator.Args, func(name string) string { return env[name] }, io.Discard)
	check(t, err)
	return parsed
}
