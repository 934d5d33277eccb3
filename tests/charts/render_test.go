package charts

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func TestDefaultsAreProtectedAndDrawNoWarning(t *testing.T) {
	t.Parallel()
	for chart := range charts {
		manifests := template(t, chart)
		instance := instanceIn(t, manifests, chart)
		set := k8sutils.Describe(instance, k8sutils.Platform{})[0]
		if diff := cmp.Diff(&v1beta2.SecretKey{Name: "r-password", Key: "password", Generate: true}, set.KubernetesConfig.RedisSecret); diff != "" {
			t.Errorf("%s: the password (-want +got):\n%s", chart, diff)
		}
		if instance.GetName() != "r" || set.Durable == set.IsSentinel() || len(instance.Warnings()) > 0 || len(documents(t, manifests)) != 1 ||
			regexp.MustCompile(`pdb|podManagementPolicy|null`).MatchString(manifests) {
			t.Errorf("%s has warnings %q and renders:\n%s", chart, instance.Warnings(), manifests)
		}
	}
}

// leaves returns the scalars of a YAML document by dotted path.
func leaves(t *testing.T, document string) map[string]string {
	found := map[string]string{}
	var walk func(path string, node any)
	walk = func(path string, node any) {
		switch node := node.(type) {
		case map[string]any:
			for key, child := range node {
				walk(path+"."+key, child)
			}
		case []any:
			for i, child := range node {
				walk(path+"."+strconv.Itoa(i), child)
			}
		default:
			text, err := json.Marshal(node)
			check(t, err)
			found[path[1:]] = strings.Trim(string(text), `"`)
		}
	}
	var tree any
	check(t, yaml.Unmarshal([]byte(document), &tree))
	walk("", tree)
	return found
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	check(t, err)
	return string(text)
}

type schema struct{ Properties map[string]schema }

func (s schema) keys() (keys []string) {
	for name, child := range s.Properties {
		keys = append(keys, name)
		for _, key := range child.keys() {
			keys = append(keys, name+"."+key)
		}
	}
	return keys
}

func TestEveryValueReachesTheOutput(t *testing.T) {
	t.Parallel()
	forHelm := []string{"enabled", "global", "redis-common"}
	// These exclude other values of the testdata.
	testedApart := []string{
		"TLS.generate", "restoreFrom.scheduleName", "restoreFrom.time", "restoreFrom.beforeLastFlush", "replicaOf.standby", "promotionToken",
	}
	// Values that exclude each other are split between the charts, which share their templates.
	shared := map[string]string{}
	for chart := range charts {
		for key, value := range leaves(t, read(t, "testdata/"+chart+".yaml")) {
			if strings.HasPrefix(key, "acl.") || strings.HasPrefix(key, "restoreFrom.") {
				shared[key] = value
			}
		}
	}
	// maxUnavailable wins, and the Opstree chart ignores a role's serviceType too.
	notCopied := regexp.MustCompile(`pdb\.minAvailable$|(leader|follower)\.serviceType$`)
	for chart := range charts {
		given := leaves(t, read(t, "testdata/common.yaml"))
		maps.Copy(given, leaves(t, read(t, "testdata/"+chart+".yaml")))
		var s schema
		check(t, json.Unmarshal([]byte(read(t, root+chart+"/values.schema.json")), &s))
		set := slices.Concat(forHelm, testedApart, slices.Collect(maps.Keys(given)), slices.Collect(maps.Keys(shared)))
		for _, key := range s.keys() {
			if !slices.ContainsFunc(set, func(path string) bool { return strings.HasPrefix(path+".", key+".") }) {
				t.Errorf("%s: testdata does not set %s", chart, key)
			}
		}

		manifests := template(t, chart, everyValue(chart)...)
		instanceIn(t, manifests, chart)
		var rendered []string
		for _, document := range documents(t, manifests) {
			for _, value := range leaves(t, document) {
				rendered = slices.Concat(rendered, []string{value}, strings.Split(value, ":"))
			}
		}
		for key, value := range given {
			if !slices.Contains(rendered, value) && !notCopied.MatchString(key) {
				t.Errorf("%s: %s=%s does not reach the output", chart, key, value)
			}
		}
	}
}

func TestValuesForRecoveryReachTheResource(t *testing.T) {
	t.Parallel()
	const moment, token = "2027-03-01T14:05:00+01:00", "v1-token"
	if from := replication(t, "--set=restoreFrom.scheduleName=nightly,restoreFrom.time="+moment).RestoreFrom; from.ScheduleName != "nightly" || from.Time != moment {
		t.Errorf("restoreFrom is %+v", from)
	}
	if from := replication(t, "--set=restoreFrom.scheduleName=nightly,restoreFrom.beforeLastFlush=true").RestoreFrom; !from.BeforeLastFlush {
		t.Errorf("restoreFrom is %+v", from)
	}
	if source := replication(t, "--set=replicaOf.host=east,replicaOf.standby=true").ReplicaOf; !source.Standby {
		t.Errorf("replicaOf is %+v", source)
	}
	if got := replication(t, "--set=promotionToken="+token).PromotionToken; got != token {
		t.Errorf("promotionToken is %q", got)
	}
}

func TestObjectsHaveOpstreeNamesAndSelectTheOperators(t *testing.T) {
	t.Parallel()
	for chart := range charts {
		manifests := template(t, chart, everyValue(chart)...)
		instance, rendered := instanceIn(t, manifests, chart), documents(t, manifests)
		want := []string{"ConfigMap/name-a-ext-config", k8sutils.KindOf(instance) + "/name-a"}
		if chart != "redis-sentinel" {
			want = append(want, "RedisUser/name-a-orders")
		}
		for _, set := range k8sutils.Describe(instance, k8sutils.Platform{}) {
			if set.Embedded {
				continue
			}
			prefix := "name-a"
			if set.IsCluster() {
				prefix = set.Name
			}
			serviceID, monitorID := "Service/"+prefix+"-external-service", "ServiceMonitor/"+prefix+"-prometheus-monitoring"
			want = append(want, serviceID, monitorID)

			var service corev1.Service
			check(t, yaml.UnmarshalStrict([]byte(rendered[serviceID]), &service))
			if !maps.Equal(service.Spec.Selector, set.Selector()) || service.Spec.Ports[0].TargetPort.IntVal != set.Port {
				t.Errorf("%s: %s leads to %+v", chart, serviceID, service.Spec)
			}
			var monitor struct{ Spec k8sutils.PodMonitorSpec } // The two kinds have the selector in the same place.
			check(t, yaml.Unmarshal([]byte(rendered[monitorID]), &monitor))
			selected := slices.DeleteFunc(set.Services(agentapi.Settings{}), func(s *corev1.Service) bool {
				return !labels.SelectorFromSet(monitor.Spec.Selector.MatchLabels).Matches(labels.Set(s.Labels))
			})
			if len(selected) != 1 || selected[0].Name != v1beta2.MetricsServiceName(set.Name) {
				t.Errorf("%s: %s selects %d Services", chart, monitorID, len(selected))
			}
			var config corev1.ConfigMap
			check(t, yaml.UnmarshalStrict([]byte(rendered["ConfigMap/name-a-ext-config"]), &config))
			if !slices.Equal(set.ConfigMapNames(), []string{config.Name}) || config.Data[set.ConfigKey()] == "" {
				t.Errorf("%s: the pods read %v, and the ConfigMap holds %v", chart, set.ConfigMapNames(), config.Data)
			}
		}
		if slices.Sort(want); !slices.Equal(want, slices.Sorted(maps.Keys(rendered))) {
			t.Errorf("%s renders %v, want %v", chart, slices.Sorted(maps.Keys(rendered)), want)
		}
	}
}

func TestImages(t *testing.T) {
	t.Parallel()
	for flag, want := range map[string]string{
		"--set=redisReplication.tag=7":                                      "redis:7",
		"--set=redisReplication.tag=v7.2.6":                                 "quay.io/opstree/redis:v7.2.6",
		"--set=redisReplication.image=mirror.example/redis":                 "mirror.example/redis:v7.0.15",
		"--set=redisReplication.image=valkey/valkey,redisReplication.tag=9": "valkey/valkey:9",
	} {
		if got := replication(t, flag).KubernetesConfig.Image; got != want {
			t.Errorf("%s: got %s, want %s", flag, got, want)
		}
	}
}

func TestEmptyValuesRenderNothing(t *testing.T) {
	t.Parallel()
	got, want := replication(t, "--values=testdata/opstree-style.yaml"), replication(t, "--set=sentinel.enabled=true,pdb.enabled=false")
	want.KubernetesConfig.Image, want.Sentinel.Image = "quay.io/opstree/redis:v7.0.15", "quay.io/opstree/redis-sentinel:v7.0.15"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if !cmp.Equal(got.Sentinel.RedisSecret, got.KubernetesConfig.RedisSecret) {
		t.Errorf("the Sentinels' password is %+v", got.Sentinel.RedisSecret)
	}
	bare := replication(t, "--set=storageSpec=null,podSecurityContext=null,redisExporter=null,TLS=null,acl=null,pdb=null,sentinel=null,"+
		"externalService=null,externalConfig=null,serviceMonitor=null,initContainer=null,redisReplication.redisSecret.generate=false")
	if bare.Storage != nil || bare.PodSecurityContext != nil || bare.KubernetesConfig.RedisSecret != nil {
		t.Errorf("got %+v", bare)
	}
}

func TestDisabledBudgetTurnsTheDefaultOff(t *testing.T) {
	t.Parallel()
	off := &v1beta2.PodDisruptionBudget{}
	if got := replication(t, "--set=pdb.enabled=false").PDB; !cmp.Equal(got, off) {
		t.Errorf("a replication gets %+v", got)
	}
	manifests := template(t, "redis-cluster", "--set=redisCluster.leader.pdb.enabled=false,redisCluster.follower.pdb.enabled=false")
	if spec := resourceIn(t, manifests, &v1beta2.RedisCluster{}).Spec; !cmp.Equal(spec.RedisLeader.PDB, off) || !cmp.Equal(spec.RedisFollower.PDB, off) {
		t.Errorf("a Cluster gets %+v and %+v", spec.RedisLeader.PDB, spec.RedisFollower.PDB)
	}
}

func TestEveryChartCanHaveItsCertificateGenerated(t *testing.T) {
	t.Parallel()
	for chart := range charts {
		if got := instanceIn(t, template(t, chart, "--set=TLS.generate=true"), chart).SharedSpec().TLS; !got.IsGenerated() {
			t.Errorf("%s gets %+v", chart, got)
		}
	}
}

func TestAClusterBehindAnExternalServiceCanBeFollowed(t *testing.T) {
	t.Parallel()
	for serviceType, want := range map[corev1.ServiceType]*v1beta2.ExternalAccess{
		corev1.ServiceTypeLoadBalancer: {Type: corev1.ServiceTypeLoadBalancer},
		corev1.ServiceTypeNodePort:     {Type: corev1.ServiceTypeNodePort},
		corev1.ServiceTypeClusterIP:    nil,
	} {
		manifests := template(t, "redis-cluster", "--set=externalService.enabled=true,externalService.serviceType="+string(serviceType))
		if got := resourceIn(t, manifests, &v1beta2.RedisCluster{}).Spec.ExternalAccess; !cmp.Equal(got, want) {
			t.Errorf("%s gives %+v", serviceType, got)
		}
	}
	_, err := try(t, "", "helm", "template", root+"redis-cluster", "--set=externalService.enabled=true,externalService.annotations.internal=yes")
	if err == nil || !strings.Contains(err.Error(), "externalAccess.annotations") {
		t.Errorf("a load balancer with annotations gives %v", err)
	}
}

func TestZeroAndFalseAreKept(t *testing.T) {
	t.Parallel()
	spec := replication(t, "--set=pdb.enabled=true,pdb.maxUnavailable=0,storageSpec.keepAfterDelete=false,podSecurityContext.runAsUser=0")
	if !cmp.Equal(spec.PDB, &v1beta2.PodDisruptionBudget{Enabled: true, MaxUnavailable: new(int32(0))}) ||
		!cmp.Equal(spec.Storage.KeepAfterDelete, new(false)) || !cmp.Equal(spec.PodSecurityContext.RunAsUser, new(int64(0))) {
		t.Errorf("got %+v", spec)
	}
	if got := replication(t, "--set=pdb.enabled=true,pdb.minAvailable=2").PDB; !cmp.Equal(got.MinAvailable, new(int32(2))) {
		t.Errorf("got %+v", got)
	}
	manifests := template(t, "redis-cluster", "--set=redisCluster.clusterSize=5,redisCluster.follower.replicas=2,extraSpec.redisFollower.replicas=0")
	if cluster := resourceIn(t, manifests, &v1beta2.RedisCluster{}).Spec; cluster.Leaders() != 5 || cluster.Followers() != 0 {
		t.Errorf("got %d leaders and %d followers", cluster.Leaders(), cluster.Followers())
	}
}

func TestBadValuesAreRefusedByName(t *testing.T) {
	t.Parallel()
	const openAndExposed = "redisReplication.redisSecret.generate=false,externalService.enabled=true"
	for settings, want := range map[string]string{
		"redisReplication.clusterSize=five":     "clusterSize",
		"storageSpec.keepAfterDelete=no":        "keepAfterDelete",
		"redisReplication.serviceType=Nodeport": "serviceType",
		"initContainer.enabled=true":            "initContainer.image",
		"replicaOf.port=6380":                   "replicaOf.host",
		"redisExporter.podMonitor.enabled=true": "redisExporter.enabled",
		openAndExposed:                          "no password",
	} {
		if _, err := try(t, "", "helm", "template", root+"redis-replication", "--set="+settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal that names %s", settings, err, want)
		}
	}
	template(t, "redis-replication", "--set="+openAndExposed+`,annotations.redis\.opstreelabs\.in/allow-unauthenticated-access=true`)
}

func TestPackagesHoldTheLibrary(t *testing.T) {
	t.Parallel()
	for chart := range charts {
		directory := t.TempDir()
		run(t, "", "helm", "lint", "--strict", root+chart)
		run(t, "", "helm", "package", root+chart, "--destination", directory)
		packages, err := filepath.Glob(directory + "/*.tgz")
		check(t, err)
		if run(t, "", "helm", "template", "r", packages[0]) != template(t, chart) {
			t.Errorf("the package of %s renders something else", chart)
		}
	}
}
