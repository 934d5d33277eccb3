package k8sutils_test

import (
	"fmt"
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/k8sutils"
)

func TestAVerifyJobHasAServersImageAndMemoryButNotItsData(t *testing.T) {
	const ownVolumes = "[verified-shard " + v1beta2.VolumeAgent + " " + v1beta2.VolumeAgentSettings
	for spec, want := range map[string]string{
		`{kubernetesConfig: {image: own}}`:                                     "own 264Mi 0 " + ownVolumes + "]",
		`{kubernetesConfig: {image: own, resources: {limits: {memory: 2Gi}}}}`: "own 0 2Gi " + ownVolumes + "]",
		`{kubernetesConfig: {image: own, resources: {requests: {memory: 1Gi}}}, storage: {volumeMount: {
			volume: [{name: modules, configMap: {name: modules}}, {name: disk, persistentVolumeClaim: {claimName: disk}}],
			mountPath: [{name: modules, mountPath: /modules}, {name: disk, mountPath: /data}]}}}`: "own 1Gi 0 " + ownVolumes + " modules]",
	} {
		instance := &v1beta2.Redis{}
		if err := yaml.UnmarshalStrict([]byte(spec), &instance.Spec); err != nil {
			t.Fatal(err)
		}
		instance.Default()
		backup := &v1beta2.RedisBackup{Status: v1beta2.RedisBackupStatus{Bytes: 100 << 20, Shards: 2}}
		pod := k8sutils.VerifyJob(backup, k8sutils.Describe(instance, k8sutils.Platform{})).Spec.Template.Spec
		var volumes []string
		for _, volume := range pod.Volumes {
			volumes = append(volumes, volume.Name)
		}
		verify := pod.Containers[0]
		if got := fmt.Sprintf("%s %s %s %s", verify.Image, verify.Resources.Requests.Memory(), verify.Resources.Limits.Memory(), volumes); got != want {
			t.Errorf("%s: got %s, want %s", spec, got, want)
		}
	}
}
