package controllers_test

import (
	"testing"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

const synchronous = `spec: {durability: Synchronous}`

func monitorsGroup(settings agentapi.Settings) bool { return settings.Group != nil }

func TestAMonitoredReplicationCannotBecomeSynchronous(t *testing.T) {
	s := newSpace(t)
	servers := s.create(v1beta2.KindRedisReplication, `spec: {}`)
	s.create(v1beta2.KindRedisSentinel, watchingCache)
	s.awaitSettings("cache-sentinel", monitorsGroup)
	s.change(servers, synchronous)
	s.awaitCondition(servers, v1beta2.ConditionStalled, "Delete the RedisSentinel first")
}

func TestSentinelsCannotBePointedAtASynchronousReplication(t *testing.T) {
	s := newSpace(t)
	servers := s.create(v1beta2.KindRedisReplication, synchronous)
	s.awaitSettings("cache", func(settings agentapi.Settings) bool { return settings.Gate != nil })
	s.create(v1beta2.KindRedisReplication, `metadata: {name: other}`)
	sentinels := s.create(v1beta2.KindRedisSentinel, `spec: {redisSentinelConfig: {redisReplicationName: other}}`)
	s.awaitSettings("cache-sentinel", monitorsGroup)

	s.change(sentinels, watchingCache)
	s.awaitCondition(sentinels, v1beta2.ConditionStalled, "cannot have Sentinels")
	s.setPassword("secret")
	s.change(servers, withPassword)
	s.awaitSettings("cache", passwords("secret"))
}
