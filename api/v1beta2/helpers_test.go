package v1beta2_test

import (
	"encoding/json"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

const (
	redis       = v1beta2.KindRedis
	replication = v1beta2.KindRedisReplication
	sentinel    = v1beta2.KindRedisSentinel
	cluster     = v1beta2.KindRedisCluster
)

var kinds = []string{redis, replication, sentinel, cluster}

// smallest holds, for each kind, the least that causes no error and no warning.
var smallest = map[string]string{
	redis:       `{}`,
	replication: `spec: {clusterSize: 3}`,
	sentinel:    `spec: {clusterSize: 3, redisSentinelConfig: {redisReplicationName: data}}`,
	cluster:     `spec: {clusterSize: 3}`,
}

// manifest returns, as JSON, the smallest resource of a kind with YAML merge patches laid over it.
func manifest(t *testing.T, kind string, patches ...string) []byte {
	t.Helper()
	document := []byte(`{"apiVersion": "` + v1beta2.GroupVersion.String() + `", "kind": "` + kind +
		`", "metadata": {"name": "cache"}, "spec": {"kubernetesConfig": {"image": "redis"}}}`)
	for _, patch := range append([]string{smallest[kind]}, patches...) {
		var err error
		document, err = jsonpatch.MergePatch(document, toJSON(t, patch))
		must(t, err)
	}
	return document
}

func toJSON(t *testing.T, text string) []byte {
	t.Helper()
	encoded, err := yaml.YAMLToJSON([]byte(text))
	must(t, err)
	return encoded
}

func instance(t *testing.T, kind string, patches ...string) v1beta2.Instance {
	t.Helper()
	scheme := runtime.NewScheme()
	must(t, v1beta2.AddToScheme(scheme))
	object, err := scheme.New(v1beta2.GroupVersion.WithKind(kind))
	must(t, err)
	decoder := json.NewDecoder(strings.NewReader(string(manifest(t, kind, patches...))))
	decoder.DisallowUnknownFields()
	must(t, decoder.Decode(object))
	return object.(v1beta2.Instance)
}

func defaulted(t *testing.T, kind string, patches ...string) v1beta2.Instance {
	t.Helper()
	result := instance(t, kind, patches...)
	result.Default()
	return result
}

func named(name string) string { return "metadata: {name: " + name + "}" }

func nameOfLength(length int) string { return named(strings.Repeat("a", length)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
