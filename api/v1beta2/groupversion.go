// Package v1beta2 holds the kinds of redis.redis.opstreelabs.in/v1beta2
// with their defaults and validation. It does not depend on controller-runtime.
//
// +kubebuilder:object:generate=true
// +groupName=redis.redis.opstreelabs.in
package v1beta2

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// The kinds of this API.
const (
	KindRedis            = "Redis"
	KindRedisReplication = "RedisReplication"
	KindRedisSentinel    = "RedisSentinel"
	KindRedisCluster     = "RedisCluster"

	KindRedisUser = "RedisUser"

	KindRedisBackup         = "RedisBackup"
	KindRedisBackupSchedule = "RedisBackupSchedule"
	KindRedisRestore        = "RedisRestore"
)

// GroupVersion is the only version of the API, served and stored.
var GroupVersion = schema.GroupVersion{Group: "redis.redis.opstreelabs.in", Version: "v1beta2"}

// AddToScheme registers the kinds and their lists.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Redis{}, &RedisList{},
		&RedisReplication{}, &RedisReplicationList{},
		&RedisSentinel{}, &RedisSentinelList{},
		&RedisCluster{}, &RedisClusterList{},
		&RedisUser{}, &RedisUserList{},
		&RedisBackup{}, &RedisBackupList{},
		&RedisBackupSchedule{}, &RedisBackupScheduleList{},
		&RedisRestore{}, &RedisRestoreList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
