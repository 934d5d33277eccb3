//go:build faults

package faults

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

var (
	badImage  = scenario{name: "bad-image", fault: each(func(tr *trial) { tr.stallAndRevert(setImage("redis:no-such-tag")) })}
	downgrade = scenario{name: "downgrade-8-to-7", fault: each(func(tr *trial) { tr.stallAndRevert(setImage("redis:7")) })}
	toValkey  = scenario{name: "redis-8-to-valkey", fault: each(func(tr *trial) { tr.stallAndRevert(setImage("valkey/valkey:9")) })}
)

var badConfig = scenario{
	name: "bad-config",
	fault: each(func(tr *trial) {
		config := &corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: tr.name + "-bad"},
			Data:       map[string]string{"redis-additional.conf": "no-such-setting yes\n"},
		}
		tr.must(kube.Create(ctx, config))
		tr.stallAndRevert(func(r *v1beta2.RedisReplication) {
			r.Spec.RedisConfig = &v1beta2.RedisConfig{AdditionalRedisConfig: config.Name}
		})
	}),
}

// stallAndRevert makes a change that must stop short of the primary, and takes it back.
func (tr *trial) stallAndRevert(change func(*v1beta2.RedisReplication)) {
	good := tr.resource.Spec
	tr.edit(change)
	tr.await("the rollout to stall", func() error {
		resource, err := tr.get()
		if err != nil {
			return err
		}
		return checkCondition(resource.Status.CommonStatus, resource.Generation, v1beta2.ConditionStalled)
	})
	tr.awaitWrites()
	tr.checkUntouched(tr.former)
	tr.edit(func(r *v1beta2.RedisReplication) { r.Spec = good })
}
