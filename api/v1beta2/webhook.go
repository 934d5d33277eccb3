package v1beta2

import (
	"context"
	"errors"
	"fmt"
	"strings"

	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

// Failures are ignored, so that nothing depends on the operator being up.
// +kubebuilder:webhook:name=default-redis.redis.opstreelabs.in,path=/mutate-redis-redis-opstreelabs-in-v1beta2-redis,mutating=true,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redis,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=validate-redis.redis.opstreelabs.in,path=/validate-redis-redis-opstreelabs-in-v1beta2-redis,mutating=false,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redis,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=default-redisreplication.redis.opstreelabs.in,path=/mutate-redis-redis-opstreelabs-in-v1beta2-redisreplication,mutating=true,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redisreplications,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=validate-redisreplication.redis.opstreelabs.in,path=/validate-redis-redis-opstreelabs-in-v1beta2-redisreplication,mutating=false,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redisreplications,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=default-redissentinel.redis.opstreelabs.in,path=/mutate-redis-redis-opstreelabs-in-v1beta2-redissentinel,mutating=true,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redissentinels,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=validate-redissentinel.redis.opstreelabs.in,path=/validate-redis-redis-opstreelabs-in-v1beta2-redissentinel,mutating=false,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redissentinels,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=default-rediscluster.redis.opstreelabs.in,path=/mutate-redis-redis-opstreelabs-in-v1beta2-rediscluster,mutating=true,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redisclusters,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1
// +kubebuilder:webhook:name=validate-rediscluster.redis.opstreelabs.in,path=/validate-redis-redis-opstreelabs-in-v1beta2-rediscluster,mutating=false,groups=redis.redis.opstreelabs.in,versions=v1beta2,resources=redisclusters,verbs=create;update,failurePolicy=ignore,timeoutSeconds=5,sideEffects=None,admissionReviewVersions=v1

// SetupWebhooks registers the defaulting and validating webhooks of all four kinds.
func SetupWebhooks(mgr ctrl.Manager) error {
	return errors.Join(
		setupWebhooks(mgr, KindRedis, &Redis{}),
		setupWebhooks(mgr, KindRedisReplication, &RedisReplication{}),
		setupWebhooks(mgr, KindRedisSentinel, &RedisSentinel{}),
		setupWebhooks(mgr, KindRedisCluster, &RedisCluster{}),
	)
}

func setupWebhooks[T Instance](mgr ctrl.Manager, kind string, empty T) error {
	// Asking now fills the cache at start-up, and not during the first request.
	if _, err := mgr.GetCache().GetInformer(context.Background(), empty); err != nil {
		return fmt.Errorf("watching %s: %w", kind, err)
	}
	suffix := "-redis-redis-opstreelabs-in-v1beta2-" + strings.ToLower(kind)
	server := mgr.GetWebhookServer()
	server.Register("/mutate"+suffix, &admission.Webhook{Handler: defaulter{empty: empty}})
	server.Register("/validate"+suffix, admission.WithValidator(mgr.GetScheme(), validator[T]{kind: kind, reader: mgr.GetClient()}))
	return nil
}
