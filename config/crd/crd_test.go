package crd_test

import (
	"encoding/json"
	"strings"
	"testing"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/validation"

	"github.com/redis-operator/redis-operator/config/crd"
)

func all(t *testing.T) map[string]*apiextensionsv1.CustomResourceDefinition {
	t.Helper()
	crds, err := crd.All()
	if err != nil || len(crds) != 8 {
		t.Fatalf("got %d CRDs and error %v", len(crds), err)
	}
	byKind := map[string]*apiextensionsv1.CustomResourceDefinition{}
	for _, definition := range crds {
		byKind[definition.Spec.Names.Kind] = definition
	}
	return byKind
}

func TestCRDsFitClientSideApply(t *testing.T) {
	for kind, definition := range all(t) {
		encoded, err := json.Marshal(definition)
		if err != nil {
			t.Fatal(err)
		}
		t.Logf("%s: %d bytes", kind, len(encoded))
		if len(encoded) >= validation.TotalAnnotationSizeLimitB {
			t.Errorf("%s takes %d bytes, too many for the last-applied annotation", kind, len(encoded))
		}
	}
}

func TestOnlyOurFieldsAreDescribed(t *testing.T) {
	crds := all(t)
	for _, tc := range []struct {
		kind, path string
		described  bool
	}{
		{"Redis", "spec.affinity", true},
		{"Redis", "spec.affinity.nodeAffinity", false},
		{"Redis", "spec.sidecars.mountPath", true},
		{"Redis", "spec.storage.volumeClaimTemplate.metadata.labels", false},
		{"RedisReplication", "spec.sentinel.redisSecret.key", true},
		{"RedisReplication", "status.failover.retired", true},
		{"RedisSentinel", "spec.redisSentinelConfig.quorum", true},
		{"RedisCluster", "spec.redisLeader.pdb.minAvailable", true},
		{"RedisCluster", "spec.storage.volumeMount.volume.configMap", false},
	} {
		schema := *crds[tc.kind].Spec.Versions[0].Schema.OpenAPIV3Schema
		for name := range strings.SplitSeq(tc.path, ".") {
			if schema.Items != nil {
				schema = *schema.Items.Schema
			}
			schema = schema.Properties[name]
		}
		if schema.Type == "" || (schema.Description != "") != tc.described {
			t.Errorf("%s %s has type %q and description %q", tc.kind, tc.path, schema.Type, schema.Description)
		}
	}
}
