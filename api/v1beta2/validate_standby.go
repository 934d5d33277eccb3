package v1beta2

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/redis-operator/redis-operator/internal/history"
)

func (p *problems) standby(spec *RedisReplicationSpec) {
	tokenPath := specPath.Child("promotionToken")
	token, err := history.ParseToken(spec.PromotionToken)
	if err != nil {
		p.invalid(tokenPath, field.OmitValueType{}, "%v", err)
	}
	if spec.ReplicaOf == nil {
		return
	}
	if !token.IsZero() {
		p.add(field.Forbidden(tokenPath, "cannot be combined with replicaOf: remove replicaOf to promote this site, or the token to demote it"))
	}
	if spec.ReplicaOf.Standby && spec.Sentinel.IsEnabled() {
		p.add(field.Forbidden(specPath.Child("replicaOf", "standby"),
			"cannot be used with Sentinels, which would promote a replica of the demoted site; remove spec.sentinel"))
	}
}
