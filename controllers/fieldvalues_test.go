package controllers_test

import (
	"reflect"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

// The tables that the field walk goes by. A field is named by the Go type that declares it, and values are YAML.

// valuesByType gives a field a first value and another. The Secrets, ConfigMaps and replications b and c exist.
var valuesByType = map[reflect.Type][]string{
	reflect.TypeFor[string]():                            {"b", "c"},
	reflect.TypeFor[bool]():                              {"true"},
	reflect.TypeFor[*bool]():                             {"false"},
	reflect.TypeFor[int32]():                             {"4", "5"},
	reflect.TypeFor[*int32]():                            {"4", "5"},
	reflect.TypeFor[*int64]():                            {"4", "5"},
	reflect.TypeFor[[]string]():                          {"[b]", "[c]"},
	reflect.TypeFor[map[string]string]():                 {"{key: b}", "{key: c}"},
	reflect.TypeFor[corev1.PullPolicy]():                 {"IfNotPresent", "Never"},
	reflect.TypeFor[corev1.ServiceType]():                {"NodePort", "LoadBalancer"},
	reflect.TypeFor[[]corev1.LocalObjectReference]():     {"[{name: b}]", "[{name: c}]"},
	reflect.TypeFor[[]corev1.EnvVar]():                   {"[{name: B, value: b}]", "[{name: C}]"},
	reflect.TypeFor[[]corev1.ContainerPort]():            {"[{containerPort: 80}]", "[{containerPort: 81}]"},
	reflect.TypeFor[[]corev1.Toleration]():               {"[{key: b}]", "[{key: c}]"},
	reflect.TypeFor[[]corev1.Volume]():                   {"[{name: b, emptyDir: {}}]", "[{name: c, emptyDir: {}}]"},
	reflect.TypeFor[[]corev1.VolumeMount]():              {"[{name: config, mountPath: /b}]", "[{name: config, mountPath: /c}]"},
	reflect.TypeFor[*corev1.ResourceRequirements]():      {"{limits: {memory: 1Gi}}", "{requests: {cpu: 100m}}"},
	reflect.TypeFor[*corev1.SecurityContext]():           {"{runAsUser: 4}", "{runAsGroup: 5}"},
	reflect.TypeFor[*corev1.PodSecurityContext]():        {"{runAsUser: 4}", "{fsGroup: 5}"},
	reflect.TypeFor[*corev1.Probe]():                     {"{periodSeconds: 4}", "{exec: {command: [c]}}"},
	reflect.TypeFor[corev1.SecretVolumeSource]():         {"{secretName: b}", "{secretName: c}"},
	reflect.TypeFor[*corev1.SecretVolumeSource]():        {"{secretName: b}", "{secretName: c}"},
	reflect.TypeFor[*corev1.EnvVarSource]():              {"{secretKeyRef: {name: b, key: b}}"},
	reflect.TypeFor[corev1.PersistentVolumeClaim]():      {"{spec: {resources: {requests: {storage: 4Gi}}}}", "{spec: {storageClassName: c}}"},
	reflect.TypeFor[[]corev1.TopologySpreadConstraint](): {"[{maxSkew: 1, topologyKey: b, whenUnsatisfiable: DoNotSchedule}]", "[{maxSkew: 1, topologyKey: c, whenUnsatisfiable: DoNotSchedule}]"},
	reflect.TypeFor[*corev1.Affinity](): {
		"{podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: b}]}}",
		"{podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: c}]}}",
	},
}

var valuesByField = map[string][]string{
	"KubernetesConfig.PersistentVolumeClaimRetentionPolicy": {"{whenScaled: Delete}", "{whenDeleted: Delete}"},
	"RedisReplicationSpec.PodManagementPolicy":              {"OrderedReady"},
	"RedisSentinelSpec.PodManagementPolicy":                 {"OrderedReady"},
	"RedisClusterSpec.PodManagementPolicy":                  {"OrderedReady"},
	"RedisExporter.Enabled":                                 {"false"},
	"InitContainer.Enabled":                                 {"false"},
	"PodDisruptionBudget.Enabled":                           {"false"},
	"NetworkPolicy.Enabled":                                 {"false"},
	"NetworkPolicy.From":                                    {"[{podSelector: {}}]", "[{namespaceSelector: {}}]"},
	"ExternalAccess.Type":                                   {"NodePort"},
	"ExternalAccess.LoadBalancerSourceRanges":               {"[192.0.2.0/24]", "[198.51.100.0/24]"},
	"RedisReplicationSpec.Durability":                       {"Synchronous"},
	"Failover.LeaseDuration":                                {"2s", "3s"},
	"Failover.BusyTimeout":                                  {"20s", "30s"},
	"TLSConfig.Cert":                                        {"b.crt", "c.crt"},
	"TLSConfig.Key":                                         {"b.key", "c.key"},
	"TLSConfig.CA":                                          {"b.crt", "c.crt"},
	"RedisConfig.DynamicConfig":                             {"[hz 4]", "[hz 5]"},
	"SentinelConfig.Quorum":                                 {`"1"`, `"3"`},
	"SentinelConfig.ParallelSyncs":                          {`"4"`, `"5"`},
	"SentinelConfig.FailoverTimeout":                        {`"4"`, `"5"`},
	"SentinelConfig.DownAfterMilliseconds":                  {`"4"`, `"5"`},
	"SentinelConfig.ResolveHostnames":                       {`"yes"`},
	"SentinelConfig.AnnounceHostnames":                      {`"yes"`},
	"RedisSentinelConfig.RedisPort":                         {`"4"`},
}

// needs holds what must stand beside a field or block for it to act.
var needs = map[string]string{
	"CommonSpec.RedisExporter":                   "redisExporter: {enabled: true, image: a}",
	"CommonSpec.InitContainer":                   "initContainer: {enabled: true, image: a}",
	"CommonSpec.Sidecars":                        "sidecars: [{name: a, image: a}]",
	"CommonSpec.TLS":                             "TLS: {secret: {secretName: a}}",
	"CommonSpec.NetworkPolicy":                   "networkPolicy: {enabled: true}",
	"RedisReplicationSpec.ExternalAccess":        "externalAccess: {type: LoadBalancer}",
	"RedisSentinelSpec.ExternalAccess":           "externalAccess: {type: LoadBalancer}",
	"RedisClusterSpec.ExternalAccess":            "externalAccess: {type: LoadBalancer}",
	"RedisReplicationSpec.Sentinel":              "sentinel: {size: 3, image: a, redisSecret: {name: a}}",
	"RedisReplicationSpec.ReplicaOf":             "replicaOf: {host: a}",
	"ReplicaOf.PasswordSecret":                   "passwordSecret: {name: a}",
	"ReplicaOf.TLS":                              "tls: {}",
	"RedisSentinelSpec.RedisSentinelConfig":      "redisSentinelConfig: {redisReplicationName: a}",
	"SentinelConfig.AnnounceHostnames":           `resolveHostnames: "yes"`,
	"KubernetesConfig.Service":                   "service: {}",
	"RedisReplicationSpec.PDB":                   "pdb: {enabled: true}",
	"RedisSentinelSpec.PDB":                      "pdb: {enabled: true}",
	"ClusterRole.PDB":                            "pdb: {enabled: true}",
	"RedisSpec.Storage":                          "storage: {" + claimOf("1Gi") + "}",
	"RedisReplicationSpec.Storage":               "storage: {" + claimOf("1Gi") + "}",
	"RedisClusterSpec.Storage":                   "{persistenceEnabled: true, storage: {}}",
	"RedisClusterSpec.PersistenceEnabled":        "storage: {}",
	"ClusterStorage.NodeConfVolumeClaimTemplate": "nodeConfVolume: true",
}

// withoutEffect lists the fields that are accepted and change nothing, by the kind and path of each. The key is what
// the admission warning and the docs call it.
var withoutEffect = map[string]*regexp.Regexp{
	"podManagementPolicy":      regexp.MustCompile(` spec\.podManagementPolicy$`),
	"clusterVersion":           regexp.MustCompile(` spec\.clusterVersion$`),
	"redisPort":                regexp.MustCompile(`\.redisSentinelConfig\.redisPort$`),
	"redisReplicationPassword": regexp.MustCompile(`\.redisSentinelConfig\.redisReplicationPassword$`),
	"service.headless.type":    regexp.MustCompile(`\.service\.headless\.type$`),
	"service.headless.enabled": regexp.MustCompile(`\.service\.headless\.enabled$`),
	"includeBusPort":           regexp.MustCompile(`^Redis(Replication|Sentinel)? .*\.includeBusPort$`),
}

// testedElsewhere holds the fields and blocks that shape what the operator does rather than these objects.
var testedElsewhere = map[string]string{
	"KubernetesConfig.UpdateStrategy":     "k8sutils.TestHeldBack",
	"SecretKey.Generate":                  "TestPasswordIsGeneratedOnce",
	"SecretKey.RotationOverlap":           "TestOldPasswordsStayForTheOverlap",
	"RedisExporter.PodMonitor":            "the PodMonitor tests",
	"Failover.LostNodeTimeout":            "the lost node tests",
	"DataSpec.RestoreFrom":                "the restore tests",
	"CommonSpec.Hibernate":                "the hibernation suite",
	"RedisReplicationSpec.PromotionToken": "the sites suite",
	"TLSConfig.Generate":                  "the users suite",
	"TLSConfig.AllowPlaintext":            "the tests of tlsstage, and TestTLS of the fault suite",
}

// cannotBeUndone holds the sizes that go down only once running pods have been drained, and the volumes that stay once added.
var cannotBeUndone = []string{
	"RedisReplicationSpec.ClusterSize", "RedisClusterSpec.ClusterSize", "ClusterRole.Replicas", "RedisClusterSpec.PersistenceEnabled",
}
