package k8sutils

import (
	"net/url"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/redis"
)

// SecretTypeConnection is the type of a connection Secret, as the Service Binding specification asks.
const SecretTypeConnection corev1.SecretType = "servicebinding.io/redis"

// The keys of a connection Secret that hold a login.
const (
	KeyUsername         = "username"
	KeyPassword         = "password"
	KeySentinelUsername = "sentinel.username"
	KeySentinelPassword = "sentinel.password"
)

// Connection says how any client reaches an instance.
type Connection struct {
	Address redis.Address
	UsesTLS bool
	CA      string
	// SentinelGroup and SentinelNodes are set where Sentinels monitor the instance, and ClusterNodes for a Cluster.
	SentinelGroup, SentinelNodes string
	ClusterNodes                 string
}

// Connection returns how clients reach the instance. s must be its first set, and sentinels may be nil. The caller fills
// in UsesTLS and CA.
func (s PodSet) Connection(sentinels *PodSet) Connection {
	c := Connection{Address: redis.Address{Host: s.ServiceHost(s.EntryServiceName()), Port: int(s.Port)}}
	if s.IsCluster() {
		c.ClusterNodes = c.Address.String()
	}
	if sentinels != nil && sentinels.Monitor != nil {
		var nodes []string
		for ordinal := range sentinels.Replicas {
			nodes = append(nodes, redis.Address{Host: sentinels.PodHost(v1beta2.PodName(sentinels.Name, ordinal)), Port: int(sentinels.Port)}.String())
		}
		c.SentinelGroup, c.SentinelNodes = sentinels.Monitor.Group, strings.Join(nodes, ",")
	}
	return c
}

// SecretData returns the content of a connection Secret. With no password it holds no login.
func (c Connection) SecretData(username string, password []byte) map[string][]byte {
	uri := url.URL{Scheme: "redis", Host: c.Address.String()}
	if c.UsesTLS {
		uri.Scheme = "rediss"
	}
	if len(password) == 0 {
		username = ""
	} else {
		uri.User = url.UserPassword(username, string(password))
	}
	data := map[string][]byte{}
	for key, value := range map[string]string{
		"type": "redis", "host": c.Address.Host, "port": strconv.Itoa(c.Address.Port), "uri": uri.String(),
		KeyUsername: username, KeyPassword: string(password),
		"ssl": strconv.FormatBool(c.UsesTLS), defaultCAKey: c.CA,
		"sentinel.master": c.SentinelGroup, "sentinel.nodes": c.SentinelNodes, "cluster.nodes": c.ClusterNodes,
	} {
		if value != "" {
			data[key] = []byte(value)
		}
	}
	return data
}

// ConnectionSecretName returns the name of the instance's connection Secret. s must be its first set.
func (s PodSet) ConnectionSecretName() string {
	if s.IsSentinel() { // A RedisSentinel often has the name of its replication.
		return v1beta2.ConnectionSecretName(s.Name)
	}
	return v1beta2.ConnectionSecretName(s.Owner.GetName())
}
