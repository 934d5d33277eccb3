// Package charts tests the four instance charts. It needs helm and kubectl on PATH.
package charts

import (
	"bytes"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

const root = "../../charts/"

// charts holds an empty resource of each chart's kind.
var charts = map[string]v1beta2.Instance{
	"redis": &v1beta2.Redis{}, "redis-replication": &v1beta2.RedisReplication{},
	"redis-sentinel": &v1beta2.RedisSentinel{}, "redis-cluster": &v1beta2.RedisCluster{},
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func try(t *testing.T, input string, command ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	output, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", command[0], err, output, &stderr)
	}
	return string(output), nil
}

func run(t *testing.T, input string, command ...string) string {
	t.Helper()
	output, err := try(t, input, command...)
	check(t, err)
	return output
}

func template(t *testing.T, chart string, flags ...string) string {
	t.Helper()
	return run(t, "", append([]string{"helm", "template", "r", root + chart}, flags...)...)
}

func everyValue(chart string) []string {
	return []string{"--values=testdata/common.yaml", "--values=testdata/" + chart + ".yaml"}
}

// documents returns the manifests by "Kind/name".
func documents(t *testing.T, manifests string) map[string]string {
	t.Helper()
	all := map[string]string{}
	for document := range strings.SplitSeq(manifests, "\n---\n") {
		var object metav1.PartialObjectMetadata
		check(t, yaml.Unmarshal([]byte(document), &object))
		all[object.Kind+"/"+object.Name] = document
	}
	return all
}

// resourceIn decodes the one Redis resource, and refuses a field that the API does not have.
func resourceIn[T v1beta2.Instance](t *testing.T, manifests string, into T) T {
	t.Helper()
	for id, document := range documents(t, manifests) {
		if strings.HasPrefix(id, "Redis") && !strings.HasPrefix(id, "RedisUser/") {
			check(t, yaml.UnmarshalStrict([]byte(document), into))
			return into
		}
	}
	t.Fatalf("there is no resource in:\n%s", manifests)
	return into
}

func instanceIn(t *testing.T, manifests, chart string) v1beta2.Instance {
	t.Helper()
	instance := resourceIn(t, manifests, charts[chart].DeepCopyObject().(v1beta2.Instance))
	instance.Default()
	if errs := instance.Validate(); len(errs) > 0 {
		t.Errorf("%s renders an invalid resource: %v", chart, errs)
	}
	return instance
}

func replication(t *testing.T, flags ...string) v1beta2.RedisReplicationSpec {
	t.Helper()
	return resourceIn(t, template(t, "redis-replication", flags...), &v1beta2.RedisReplication{}).Spec
}
