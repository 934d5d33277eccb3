package v1beta2_test

import (
	"strings"
	"testing"
)

const (
	persistent = `volumeClaimTemplate: {spec: {storageClassName: fast}}`
	image      = `image: busybox`
)

// refusal is a patch that causes exactly one error. Those marked inCRD are refused with no webhook too.
type refusal struct {
	kind, patch, field, cause string
	inCRD                     bool
}

func dynamicConfig(item string) string { return `spec: {redisConfig: {dynamicConfig: [` + item + `]}}` }
func watching(settings string) string  { return `spec: {redisSentinelConfig: {` + settings + `}}` }
func server(settings string) string    { return `spec: {kubernetesConfig: {` + settings + `}}` }
func volumes(settings string) string   { return `spec: {storage: {volumeMount: {` + settings + `}}}` }
func claimSpec(settings string) string {
	return `spec: {storage: {volumeClaimTemplate: {spec: {storageClassName: fast, ` + settings + `}}}}`
}

var refusals = []refusal{
	{redis, nameOfLength(53), "metadata.name", "at most 52", true},
	{replication, nameOfLength(53), "metadata.name", "at most 52", true},
	{replication, nameOfLength(51) + "\nspec: {sentinel: {size: 3, " + image + "}}", "metadata.name", "at most 50", false},
	{sentinel, nameOfLength(44), "metadata.name", "at most 43", true},
	{cluster, nameOfLength(44), "metadata.name", "at most 43", true},
	{redis, named("1cache"), "metadata.name", "must start with a letter", true},
	{cluster, named("my.cache"), "metadata.name", "must start with a letter", true},
	{redis, named("init-agent"), "metadata.name", "container", false},
	{redis, named("config") + "\nspec: {storage: {" + persistent + "}}", "metadata.name", "data volume", false},

	{replication, `spec: {clusterSize: 0}`, "spec.clusterSize", "has no volume", true},
	{cluster, `spec: {clusterSize: 0, storage: {}}`, "spec.clusterSize", "has no volume", false},
	{replication, `spec: {durability: Synchronous, clusterSize: 2}`, "spec.clusterSize", "3 or more pods", true},
	{replication, `spec: {durability: Synchronous, sentinel: {size: 3, ` + image + `}}`, "spec.durability", "Sentinels", false},
	{replication, `spec: {durability: Synchronous, replicaOf: {host: old.example.com}}`, "spec.durability", "during an import", false},
	{redis, `spec: {hibernate: true}`, "spec.hibernate", "has no volume", false},
	{cluster, `spec: {externalAccess: {type: ClusterIP}}`, "spec.externalAccess.type", "NodePort", true},
	{replication, `spec: {externalAccess: {type: NodePort, domain: "my domain"}}`, "spec.externalAccess.domain", "subdomain", false},
	{sentinel, `spec: {externalAccess: {type: NodePort, loadBalancerSourceRanges: [192.0.2.0/24]}}`, "spec.externalAccess.loadBalancerSourceRanges", "every source", false},
	{cluster, `spec: {externalAccess: {type: LoadBalancer, loadBalancerSourceRanges: [office]}}`, "spec.externalAccess.loadBalancerSourceRanges[0]", "address range", false},
	{redis, `spec: {networkPolicy: {enabled: true, from: [{}]}}`, "spec.networkPolicy.from[0]", "podSelector", false},
	{replication, `spec: {clusterSize: 33}`, "spec.clusterSize", "32", true},
	{replication, `spec: {sentinel: {size: 16, ` + image + `}}`, "spec.sentinel.size", "15", true},
	{sentinel, `spec: {clusterSize: 16}`, "spec.clusterSize", "15", true},
	{cluster, `spec: {clusterSize: 101}`, "spec.clusterSize", "100", true},
	{cluster, `spec: {redisLeader: {replicas: 0}}`, "spec.redisLeader.replicas", "from 1 to 100", false},
	{cluster, `spec: {redisFollower: {replicas: 501}}`, "spec.redisFollower.replicas", "500", true},

	{replication, failover(`leaseDuration: 499ms`), "spec.failover.leaseDuration", "from 500ms to 1m", true},
	{cluster, failover(`leaseDuration: 61s`), "spec.failover.leaseDuration", "from 500ms to 1m", true},
	{cluster, failover(`leaseDuration: 500ms, busyTimeout: 900ms`), "spec.failover.busyTimeout", "at least 1s", true},
	{replication, failover(`leaseDuration: 5s, busyTimeout: 4s`), "spec.failover.busyTimeout", "at least leaseDuration", true},
	{replication, failover(`lostNodeTimeout: -1s`), "spec.failover.lostNodeTimeout", "s", true},

	{cluster, `spec: {port: 55536}`, "spec.port", "55535", true},
	{cluster, `spec: {hostNetwork: true, hostPort: 7000}`, "spec.hostPort", "must equal spec.port", false},
	{cluster, `spec: {redisExporter: {enabled: true, port: 16379, ` + image + `}}`, "spec.redisExporter.port", "bus", false},
	{redis, `spec: {hostPort: 70000}`, "spec.hostPort", "65535", true},
	{redis, `spec: {redisExporter: {enabled: true, port: 6379, ` + image + `}}`, "spec.redisExporter.port", "server", false},
	{sentinel, `spec: {redisExporter: {enabled: true, port: 29379, ` + image + `}}`, "spec.redisExporter.port", "agent", false},

	{redis, dynamicConfig(`"maxmemory 1gb\nreplicaof x 1"`), "spec.redisConfig.dynamicConfig[0]", "control characters", true},
	{redis, dynamicConfig(`"maxmemory 1gb\r"`), "spec.redisConfig.dynamicConfig[0]", "control characters", true},
	{redis, dynamicConfig(`"maxmemory"`), "spec.redisConfig.dynamicConfig[0]", "a space and a value", true},
	{redis, dynamicConfig(`" maxmemory"`), "spec.redisConfig.dynamicConfig[0]", "a space and a value", true},
	{cluster, `spec: {redisLeader: {redisConfig: {dynamicConfig: [""]}}}`, "spec.redisLeader.redisConfig.dynamicConfig[0]", "a space and a value", true},
	{redis, `spec: {redisConfig: {additionalRedisConfig: "maxmemory 1gb"}}`, "spec.redisConfig.additionalRedisConfig", "name of a ConfigMap", false},
	{redis, server(`redisSecret: {key: password}`), "spec.kubernetesConfig.redisSecret.name", "needs the name", true},
	{redis, `spec: {restoreFrom: {}}`, "spec.restoreFrom", "set one of", true},
	{redis, `spec: {restoreFrom: {backupName: a, s3: {bucket: backups}}}`, "spec.restoreFrom", "set one of", true},
	{redis, `spec: {restoreFrom: {s3: {bucket: backups}, scheduleName: b, beforeLastFlush: true}}`, "spec.restoreFrom", "set one of", true},
	{redis, `spec: {restoreFrom: {scheduleName: b}}`, "spec.restoreFrom.time", "needs time or beforeLastFlush", false},
	{redis, `spec: {restoreFrom: {scheduleName: b, time: "2027-03-01T14:05:00"}}`, "spec.restoreFrom.time", "with a zone", false},
	{redis, `spec: {restoreFrom: {scheduleName: b, time: "2027-03-01T14:05:00Z", beforeLastFlush: true}}`, "spec.restoreFrom", "not both", false},
	{redis, `spec: {restoreFrom: {backupName: a, beforeLastFlush: true}}`, "spec.restoreFrom", "holds one moment", false},
	{redis, `spec: {restoreFrom: {backupName: "My Backup"}}`, "spec.restoreFrom.backupName", "lower", false},
	{redis, `spec: {redisExporter: {enabled: true, podMonitor: {labels: {"a b": c}}, ` + image + `}}`, "spec.redisExporter.podMonitor.labels", "alphanumeric", false},
	{replication, `spec: {replicaOf: {host: "redis://old:6379"}}`, "spec.replicaOf.host", "no scheme", false},
	{replication, `spec: {replicaOf: {host: old, standby: true}, sentinel: {size: 3, image: a}}`, "spec.replicaOf.standby", "Sentinels", false},
	{replication, `spec: {promotionToken: v1-a-100}`, "spec.promotionToken", "incomplete", false},
	{replication, `spec: {replicaOf: {host: old}, promotionToken: v1-a-100-90075f96}`, "spec.promotionToken", "combined with replicaOf", false},
	{replication, `spec: {replicaOf: {host: old, port: 70000}}`, "spec.replicaOf.port", "65535", true},
	{replication, `spec: {replicaOf: {host: old}, restoreFrom: {backupName: a}}`, "spec.replicaOf", "restoreFrom", false},
	{replication, `spec: {replicaOf: {host: old, passwordSecret: {name: s, generate: true}}}`, "spec.replicaOf.passwordSecret", "only name and key", false},
	{redis, `spec: {acl: {secret: {secretName: a}, persistentVolumeClaim: b}}`, "spec.acl", "not both", true},
	{redis, `spec: {TLS: {secret: {}}}`, "spec.TLS.secret.secretName", "name the Secret", false},
	{redis, `spec: {TLS: {secret: {secretName: s}, cert: ../x}}`, "spec.TLS.cert", "config key", false},

	{sentinel, watching(`masterGroupName: "my master"`), "spec.redisSentinelConfig.masterGroupName", "spaces", true},
	{sentinel, watching(`masterGroupName: "a,b"`), "spec.redisSentinelConfig.masterGroupName", "commas", true},
	{sentinel, watching(`masterGroupName: "a'b"`), "spec.redisSentinelConfig.masterGroupName", "quotes", true},
	{sentinel, watching(`masterGroupName: "a\n"`), "spec.redisSentinelConfig.masterGroupName", "control characters", true},
	{sentinel, watching(`downAfterMilliseconds: 5s`), "spec.redisSentinelConfig.downAfterMilliseconds", "whole number", true},
	{sentinel, watching(`failoverTimeout: "1000000000"`), "spec.redisSentinelConfig.failoverTimeout", "whole number", true},
	{sentinel, watching(`quorum: "2\n"`), "spec.redisSentinelConfig.quorum", "whole number", true},
	{sentinel, watching(`resolveHostnames: maybe`), "spec.redisSentinelConfig.resolveHostnames", "yes or no", true},
	{sentinel, watching(`redisReplicationName: ""`), "spec.redisSentinelConfig.redisReplicationName", "name the RedisReplication", false},
	{replication, `spec: {sentinel: {size: 3, quorum: "0", ` + image + `}}`, "spec.sentinel.quorum", "whole number", true},

	{redis, `spec: {sidecars: [{name: cache, ` + image + `}]}`, "spec.sidecars[0].name", "generates a container", false},
	{cluster, `spec: {sidecars: [{name: cache-follower, ` + image + `}]}`, "spec.sidecars[0].name", "generates a container", false},
	{redis, `spec: {sidecars: [{name: init-agent, ` + image + `}]}`, "spec.sidecars[0].name", "generates a container", false},
	{redis, `spec: {redisExporter: {enabled: true, ` + image + `}, sidecars: [{name: redis-exporter, ` + image + `}]}`, "spec.sidecars[0].name", "generates a container", false},
	{redis, `spec: {initContainer: {enabled: true, ` + image + `}, sidecars: [{name: initcache, ` + image + `}]}`, "spec.sidecars[0].name", "generates a container", false},
	{redis, `spec: {sidecars: [{name: a, ` + image + `}, {name: a, ` + image + `}]}`, "spec.sidecars[1].name", "Duplicate", false},
	{redis, `spec: {sidecars: [{name: a, mountPath: [{name: typo, mountPath: /x}], ` + image + `}]}`, "spec.sidecars[0].mountPath[0].name", "no volume", false},
	{redis, `spec: {hostPort: 80, sidecars: [{name: a, ports: [{containerPort: 80, hostPort: 80}], ` + image + `}]}`, "spec.sidecars[0].ports[0].hostPort", "Duplicate", false},
	{redis, volumes(`volume: [{name: config}]`), "spec.storage.volumeMount.volume[0].name", "generates a volume", false},
	{redis, volumes(`volume: [{name: data}]`), "spec.storage.volumeMount.volume[0].name", "generates a volume", false},
	{sentinel, `spec: {volumeMount: {volume: [{name: agent}]}}`, "spec.volumeMount.volume[0].name", "generates a volume", false},
	{redis, `spec: {storage: {` + persistent + `, volumeMount: {volume: [{name: cache}]}}}`, "spec.storage.volumeMount.volume[0].name", "generates a volume", false},
	{cluster, `spec: {storage: {nodeConfVolume: true, volumeMount: {volume: [{name: node-conf}]}}}`, "spec.storage.volumeMount.volume[0].name", "generates a volume", false},
	{redis, volumes(`volume: [{name: a, emptyDir: {}, hostPath: {path: /x}}]`), "spec.storage.volumeMount.volume[0]", "one source", false},
	{redis, volumes(`volume: [{name: a}], mountPath: [{name: a, mountPath: /etc/redis/}]`), "spec.storage.volumeMount.mountPath[0].mountPath", "of its own", false},
	{redis, `spec: {storage: {` + persistent + `, volumeMount: {volume: [{name: a}], mountPath: [{name: a, mountPath: /data}]}}}`, "spec.storage.volumeMount.mountPath[0].mountPath", "of its own", false},

	{redis, claimSpec(`resources: {requests: {storage: 0}}`), "spec.storage.volumeClaimTemplate.spec.resources.requests.storage", "greater than zero", false},
	{redis, claimSpec(`volumeMode: Block`), "spec.storage.volumeClaimTemplate.spec.volumeMode", "Filesystem", false},
	{redis, claimSpec(`accessModes: [RWO]`), "spec.storage.volumeClaimTemplate.spec.accessModes[0]", "ReadWriteOnce", false},
	{redis, server(`image: ""`), "spec.kubernetesConfig.image", "name an image", false},
	{redis, server(`image: "redis\n"`), "spec.kubernetesConfig.image", "line breaks", false},
	{redis, server(`imagePullPolicy: always`), "spec.kubernetesConfig.imagePullPolicy", "Always", false},
	{redis, server(`resources: {requests: {memory: 2Gi}, limits: {memory: 1Gi}}`), "spec.kubernetesConfig.resources.requests.memory", "limit of 1Gi", false},
	{redis, server(`resources: {limits: {memory: 512m}}`), "spec.kubernetesConfig.resources.limits.memory", "thousandths of a byte", false},
	{cluster, `spec: {redisFollower: {resources: {limits: {memory: 512}}}}`, "spec.redisFollower.resources.limits.memory", "at least 4Mi", false},
	{redis, dynamicConfig(numbered(17, "save %d"+strings.Repeat(" 1", 2000))), "spec.redisConfig.dynamicConfig", "65536 bytes", false},
	{redis, `spec: {initContainer: {` + image + `, args: [` + strings.Repeat("x", 256<<10) + `]}}`, "spec", "262144 bytes", false},
	{redis, server(`resources: {limits: {mem: 1Gi}}`), "spec.kubernetesConfig.resources.limits", "memory", false},
	{redis, server(`updateStrategy: {type: Recreate}`), "spec.kubernetesConfig.updateStrategy.type", "OnDelete", false},
	{redis, server(`service: {annotations: {"a b": c}}`), "spec.kubernetesConfig.service.annotations", "alphanumeric", false},
	{replication, `spec: {pdb: {enabled: true, minAvailable: -1}}`, "spec.pdb.minAvailable", "-1", true},
	{redis, `spec: {env: [{name: REDIS_AGENT_POD}]}`, "spec.env[0].name", "agent", false},
	{redis, `spec: {env: [{name: A, valueFrom: {}}]}`, "spec.env[0].valueFrom", "exactly one source", false},
	{redis, `spec: {livenessProbe: {successThreshold: 2}}`, "spec.livenessProbe.successThreshold", "must be 1", false},
	{redis, `spec: {readinessProbe: {exec: {}}}`, "spec.readinessProbe.exec.command", "give a command", false},
	{redis, `spec: {securityContext: {privileged: true, allowPrivilegeEscalation: false}}`, "spec.securityContext.privileged", "allowPrivilegeEscalation", false},
	{redis, `spec: {podSecurityContext: {fsGroup: -1}}`, "spec.podSecurityContext.fsGroup", "from 0", false},
	{redis, `spec: {tolerations: [{value: x}]}`, "spec.tolerations[0].operator", "Exists", false},
	{redis, `spec: {topologySpreadConstraints: [{maxSkew: 0, topologyKey: z, whenUnsatisfiable: DoNotSchedule}]}`, "spec.topologySpreadConstraints[0].maxSkew", "greater than zero", false},
	{cluster, `spec: {redisLeader: {affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 200, preference: {}}]}}}}`,
		"spec.redisLeader.affinity.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution[0].weight", "100", false},
}

// accepted holds patches at the edge of what is allowed.
var accepted = []struct{ kind, patch string }{
	{redis, nameOfLength(52)},
	{replication, `spec: {clusterSize: 0, storage: {` + persistent + `}}`},
	{cluster, `spec: {TLS: {generate: true}, externalAccess: {type: NodePort, domain: Redis.Example.com.}}`},
	{replication, nameOfLength(52) + "\nspec: {clusterSize: 32, sentinel: {size: 0, image: ''}}"},
	{replication, nameOfLength(50) + "\nspec: {clusterSize: 1, sentinel: {size: 15, " + image + "}}"},
	{sentinel, nameOfLength(43) + "\nspec: {clusterSize: 2}"},
	{cluster, nameOfLength(43) + "\nspec: {clusterSize: 100, redisFollower: {replicas: 500}}"},
	{cluster, `spec: {clusterSize: 1, redisFollower: {replicas: 0}, redisLeader: {}, storage: {}}`},
	{redis, `spec: {kubernetesConfig: {redisSecret: {}, imagePullPolicy: "", updateStrategy: {}}, acl: {}, storage: {}, livenessProbe: {}, readinessProbe: {}}`},
	{redis, server(`redisSecret: {name: "", key: ""}`)},
	{redis, `spec: {acl: {secret: {secretName: a}, persistentVolumeClaim: ""}}`},
	{redis, `spec: {storage: {volumeClaimTemplate: {metadata: {}, spec: {resources: {}}, status: {}}, volumeMount: {}}}`},
	{redis, dynamicConfig(`"save ", 'save ""', "notify-keyspace-events é"`)},
	{sentinel, watching(`quorum: "", resolveHostnames: "Yes", announceHostnames: "true", masterGroupName: shop.cache_1`)},
	{redis, named("config")},
	{replication, failover(`leaseDuration: 500ms, busyTimeout: 1s, lostNodeTimeout: 0s`)},
	{cluster, failover(`leaseDuration: 1m`)},
	{cluster, failover(`leaseDuration: 1.5s, lostNodeTimeout: 1h30m`)},
	{redis, server(`redisSecret: {generate: true, key: k, rotationOverlap: 1h30m}`)},
	{replication, `spec: {promotionToken: "v1-a-100-90075f96\n"}`},
	{replication, `spec: {replicaOf: {host: "2001:db8::1", tls: {}, passwordSecret: {}}}`},
	{cluster, `spec: {restoreFrom: {s3: {bucket: backups}}}`},
	{redis, volumes(`volume: [{name: data}], mountPath: [{name: data, mountPath: /data}]`)},
	{redis, volumes(`volume: [{name: tls-certs}], mountPath: [{name: tls-certs, mountPath: /tls}]`)},
	{redis, `spec: {sidecars: [{name: redis-exporter, mountPath: [{name: data, mountPath: /data}], ` + image + `}]}`},
}

func TestRefusals(t *testing.T) {
	for _, tc := range refusals {
		errs := defaulted(t, tc.kind, tc.patch).Validate()
		if len(errs) != 1 || errs[0].Field != tc.field || !strings.Contains(errs[0].Error(), tc.cause) {
			t.Errorf("%s with %s:\n got %v\nwant one error on %s about %q", tc.kind, tc.patch, errs, tc.field, tc.cause)
		}
	}
}

func TestAccepted(t *testing.T) {
	for _, tc := range accepted {
		if errs := defaulted(t, tc.kind, tc.patch).Validate(); len(errs) > 0 {
			t.Errorf("%s with %s: %v", tc.kind, tc.patch, errs)
		}
	}
}

func TestErrorsQuoteNoConfigValue(t *testing.T) {
	errs := defaulted(t, redis, `spec: {redisConfig: {additionalRedisConfig: "requirepass marker", dynamicConfig: ["requirepass marker\n", "requirepass=marker"]}}`).Validate()
	if len(errs) != 3 || strings.Contains(errs.ToAggregate().Error(), "marker") {
		t.Errorf("got %v", errs)
	}
}

func TestWarnings(t *testing.T) {
	const allow = "metadata: {annotations: {redis.opstreelabs.in/allow-unauthenticated-access: 'true'}}\n"
	for _, tc := range []struct{ kind, patch, want string }{
		{redis, `{}`, ""},
		{replication, `spec: {sentinel: {size: 3, ` + image + `}}`, ""},
		{sentinel, `{}`, ""},
		{cluster, `{}`, ""},
		{redis, server(`redisSecret: {name: s}, service: {serviceType: NodePort, additional: {type: ClusterIP}}`), ""},
		{redis, server(`service: {serviceType: NodePort}`), "spec.kubernetesConfig.service: with no password a new instance is not exposed"},
		{redis, allow + server(`service: {serviceType: NodePort}`), "spec.kubernetesConfig.service: is reachable from outside"},
		{sentinel, `spec: {hostPort: 26379}`, "spec.hostPort: with no password"},
		{replication, `spec: {sentinel: {size: 3, service: {serviceType: LoadBalancer}, ` + image + `}}`, "spec.sentinel.service: with no password"},
		{cluster, `spec: {hostNetwork: true}`, "spec.hostNetwork: with no password a new instance is not exposed"},
		{replication, `spec: {podManagementPolicy: OrderedReady}`, "spec.podManagementPolicy: OrderedReady has no effect"},
		{redis, `metadata: {labels: {app: shop}}`, "metadata.labels[app]: is not copied"},
		{replication, `metadata: {annotations: {redis.opstreelabs.in/skip-reconcile: "true"}}`, "use redisreplication.opstreelabs.in/skip-reconcile"},
		{redis, `metadata: {annotations: {redis.opstreelabs.in/skip-reconcile: "1"}}`, `unless its value is "true"`},
		{redis, `spec: {storage: {keepAfterDelete: true}, kubernetesConfig: {persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}}}`, "whenDeleted: Delete has no effect"},
		{redis, `spec: {storage: {` + persistent + `, volumeMount: {mountPath: [{name: typo, mountPath: /x}]}}}`, `"typo" is no known volume`},
		{redis, `spec: {redisConfig: {maxMemoryPercentOfLimit: 80}}`, "no memory limit"},
		{redis, server(`service: {headless: {enabled: false}}`), "headless.enabled: has no effect"},
		{redis, server(`service: {includeBusPort: true}`), "includeBusPort has no effect"},
		{replication, `spec: {pdb: {enabled: true, minAvailable: 1, maxUnavailable: 1}}`, "spec.pdb.minAvailable: has no effect"},
		{replication, `spec: {clusterSize: 2, pdb: {enabled: true}}`, "spec.pdb: allows no eviction"},
		{redis, server(`redisSecret: {generate: true}, service: {serviceType: NodePort}`), ""},
		{redis, server(`redisSecret: {rotationOverlap: 1m}`), "redisSecret.rotationOverlap: has no effect"},
		{redis, `spec: {redisExporter: {podMonitor: {enabled: true}, ` + image + `}}`, "podMonitor: has no effect unless the exporter is enabled"},
		{sentinel, watching(`redisReplicationPassword: {secretKeyRef: {name: s, key: k}}`), "redisReplicationPassword: has no effect"},
		{cluster, `spec: {clusterVersion: v6}`, "spec.clusterVersion: has no effect"},
		{cluster, `spec: {redisLeader: {pdb: {enabled: true}}}`, "replaces the PodDisruptionBudgets per shard"},
		{sentinel, `spec: {clusterSize: 4}`, "use an odd number"},
		{sentinel, watching(`quorum: "4"`), "spec.redisSentinelConfig.quorum: 4 is more than there are Sentinels, so 3 is used"},
		{sentinel, watching(`redisPort: "6380"`), "redisPort: has no effect"},
		{sentinel, `spec: {redisSentinelConfig: null}`, "monitor nothing"},
		{cluster, `spec: {clusterSize: 1}`, "fewer than 3 shards"},
		{cluster, `spec: {redisFollower: {replicas: 0}}`, "some shard has no replica"},
		{cluster, `spec: {clusterSize: 4, redisLeader: {replicas: 3}}`, "spec.clusterSize: does not set the number of shards"},
	} {
		resource := defaulted(t, tc.kind, tc.patch)
		got := resource.Warnings()
		asWanted := len(got) == 0
		if tc.want != "" {
			asWanted = len(got) == 1 && strings.Contains(got[0], tc.want)
		}
		if !asWanted {
			t.Errorf("%s with %s:\n got %q\nwant %q", tc.kind, tc.patch, got, tc.want)
		}
		if errs := resource.Validate(); len(errs) > 0 {
			t.Errorf("%s with %s is refused: %v", tc.kind, tc.patch, errs)
		}
	}
}
