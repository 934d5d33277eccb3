package v1beta2_test

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"
	"sigs.k8s.io/randfill"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/testenv/specgen"
)

func TestDefault(t *testing.T) {
	const (
		claim     = `{spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		clustered = `port: 6379, clusterVersion: v7`
		timings   = `quorum: "2", parallelSyncs: "1", failoverTimeout: "10000", downAfterMilliseconds: "5000", resolveHostnames: "no", announceHostnames: "no"`
	)
	for _, tc := range []struct{ name, kind, given, added string }{
		{"nothing optional", redis, ``, ``},
		{"empty blocks", redis, `kubernetesConfig: {redisSecret: {}, service: {}}, acl: {}, storage: {}, redisConfig: {}`, ``},
		{"password key", redis, `kubernetesConfig: {redisSecret: {name: s}}`, `kubernetesConfig: {redisSecret: {key: password}}`},
		{"generated password", redis, `kubernetesConfig: {redisSecret: {generate: true}}`, `kubernetesConfig: {redisSecret: {name: cache-password, key: password}}`},
		{"import", replication, `replicaOf: {host: old, passwordSecret: {name: s}}`, `replicaOf: {port: 6379, passwordSecret: {key: password}}`},
		{"own password key", redis, `kubernetesConfig: {redisSecret: {name: s, key: k}}`, ``},
		{"probe timings but no handler", replication, `livenessProbe: {periodSeconds: 2}`, `livenessProbe: {timeoutSeconds: 1, successThreshold: 1, failureThreshold: 3}`},
		{"exporter port", redis, `redisExporter: {image: e}`, `redisExporter: {port: 9121}`},
		{"TLS keys but no CA", redis, `TLS: {secret: {secretName: s}}`, `TLS: {cert: tls.crt, key: tls.key}`},
		{"claim", replication, `storage: {volumeClaimTemplate: {spec: {storageClassName: fast}}}`, `storage: {volumeClaimTemplate: ` + claim + `}`},
		{"own claim", redis, `storage: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteMany], resources: {requests: {storage: 5Gi}}}}}`, ``},
		{"empty claim stays off", redis, `storage: {volumeClaimTemplate: {spec: {resources: {}}}}`, ``},
		{"embedded Sentinels", replication, `sentinel: {size: 1, image: s, redisSecret: {name: s}}`, `sentinel: {redisSecret: {key: password}, ` + timings + `}`},
		{"Sentinels", sentinel, ``, `redisSentinelConfig: {masterGroupName: myMaster, redisPort: "6379", ` + timings + `}`},
		{"Cluster without persistence", cluster, `storage: {}`, clustered},
		{"Cluster claims", cluster, `persistenceEnabled: true, storage: {nodeConfVolume: true}`, clustered + `, storage: {volumeClaimTemplate: ` + claim + `, nodeConfVolumeClaimTemplate: ` + claim + `}`},
		{"Cluster role probe", cluster, `redisFollower: {readinessProbe: {}}`, clustered + `, redisFollower: {readinessProbe: {timeoutSeconds: 1, periodSeconds: 10, successThreshold: 1, failureThreshold: 3}}`},
	} {
		t.Run(tc.name, func(t *testing.T) {
			given := "spec: {" + tc.given + "}"
			if diff := cmp.Diff(instance(t, tc.kind, given, "spec: {"+tc.added+"}"), defaulted(t, tc.kind, given)); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestGeneratedResourcesAreValidAndDefaultOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		resource := specgen.Instance().Draw(t, "resource")
		checkDefaultsOnce(t, resource)
		if errs := resource.Validate(); len(errs) > 0 {
			t.Fatal(errs)
		}
	})
}

// A stored object need not fit today's schema.
func TestArbitraryResourcesCauseNoPanic(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		resource := rapid.SampledFrom([]v1beta2.Instance{
			&v1beta2.Redis{}, &v1beta2.RedisReplication{}, &v1beta2.RedisSentinel{}, &v1beta2.RedisCluster{},
		}).Draw(t, "kind")
		randfill.NewWithSeed(rapid.Int64().Draw(t, "seed")).NilChance(0.3).NumElements(0, 2).Fill(resource)
		checkDefaultsOnce(t, resource)
	})
}

func checkDefaultsOnce(t *rapid.T, resource v1beta2.Instance) {
	resource.Default()
	once := resource.DeepCopyObject()
	resource.Default()
	first, second := resource.Validate(), resource.Validate()
	resource.Warnings()
	resource.ObjectNames()
	if diff := cmp.Diff(once, resource); diff != "" {
		t.Fatalf("the resource changed after its first defaulting:\n%s", diff)
	}
	if len(first) > 0 && first.ToAggregate().Error() != second.ToAggregate().Error() {
		t.Fatalf("validation is not repeatable:\n%v\n%v", first, second)
	}
}

func TestEffectiveQuorum(t *testing.T) {
	for _, tc := range []struct {
		quorum          string
		sentinels, want int32
	}{{"", 3, 2}, {"2", 1, 1}, {"1", 5, 1}, {"4", 5, 4}, {"9", 3, 3}, {"2", 0, 1}} {
		config := v1beta2.SentinelConfig{Quorum: tc.quorum}
		if got := config.EffectiveQuorum(tc.sentinels); got != tc.want {
			t.Errorf("quorum %q of %d Sentinels is %d, want %d", tc.quorum, tc.sentinels, got, tc.want)
		}
	}
}

func TestSentinelSettingsAreRead(t *testing.T) {
	config := v1beta2.SentinelConfig{DownAfterMilliseconds: "1500", ParallelSyncs: "3", ResolveHostnames: "YES", AnnounceHostnames: "No"}
	numbersRead := config.DownAfter() == 1500*time.Millisecond && config.FailoverTimeoutDuration() == 10*time.Second && config.ParallelSyncCount() == 3
	flagsRead := config.ResolvesHostnames() && !config.AnnouncesHostnames()
	if !numbersRead || !flagsRead {
		t.Errorf("misread %+v", config)
	}
}

func TestAdditionalService(t *testing.T) {
	for _, tc := range []struct {
		service  string
		want     corev1.ServiceType
		external bool
	}{
		{`null`, "ClusterIP", false},
		{`{serviceType: NodePort, additional: {type: ClusterIP}}`, "NodePort", true},
		{`{serviceType: ClusterIP, additional: {type: NodePort}}`, "ClusterIP", false},
		{`{additional: {type: LoadBalancer}}`, "LoadBalancer", true},
		{`{serviceType: NodePort, additional: {enabled: false}}`, "NodePort", false},
	} {
		service := instance(t, redis, `spec: {kubernetesConfig: {service: `+tc.service+`}}`).(*v1beta2.Redis).Spec.KubernetesConfig.Service
		if service.AdditionalType() != tc.want || service.External() != tc.external {
			t.Errorf("%s: type %s, external %t", tc.service, service.AdditionalType(), service.External())
		}
	}
}

func TestOnlyAnExplicitFalseDeletesVolumes(t *testing.T) {
	for storage, want := range map[string]bool{`null`: false, `{}`: false, `{keepAfterDelete: true}`: false, `{keepAfterDelete: false}`: true} {
		if got := defaulted(t, redis, `spec: {storage: `+storage+`}`).(*v1beta2.Redis).Spec.Storage.DeletesVolumes(); got != want {
			t.Errorf("storage %s deletes volumes: %t", storage, got)
		}
	}
}

func TestEachKindHasItsOwnPauseAnnotation(t *testing.T) {
	keys := map[string]string{redis: "redis", replication: "redisreplication", sentinel: "redissentinel", cluster: "rediscluster"}
	for _, kind := range kinds {
		for owner, prefix := range keys {
			for _, value := range []string{"true", "false", ""} {
				resource := instance(t, kind, `metadata: {annotations: {`+prefix+`.opstreelabs.in/skip-reconcile: "`+value+`"}}`)
				if resource.Paused() != (owner == kind && value == "true") {
					t.Errorf("%s with %v: paused is %t", kind, resource.GetAnnotations(), resource.Paused())
				}
			}
		}
	}
}

// The API repeats these so that its importers need no Redis client.
func TestAgentConstantsMatch(t *testing.T) {
	sameAgentPaths := v1beta2.MountAgent == agentapi.BinaryDir && v1beta2.MountAgentSettings == agentapi.SettingsDir
	sameServerPaths := v1beta2.MountConfig == agentapi.ConfigDir && v1beta2.MountData == agentapi.DataDir
	samePort := v1beta2.RedisPort+v1beta2.AgentPortOffset == agentapi.Port(v1beta2.RedisPort)
	if !sameAgentPaths || !sameServerPaths || !samePort {
		t.Error("the paths or the port in names.go differ from those of package agentapi")
	}
}
