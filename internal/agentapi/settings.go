// Package agentapi is the contract between the operator and the agent: what a pod is told, and the HTTP calls that it
// answers. Pods keep their agent across operator upgrades, so fields are only ever added.
package agentapi

import (
	"crypto/sha256"
	"fmt"

	"github.com/redis-operator/redis-operator/internal/redis"
	"github.com/redis-operator/redis-operator/internal/redisconf"
)

// Where things are in a pod.
const (
	BinaryDir   = "/opt/redis-agent"
	SettingsDir = "/etc/redis-agent"
	SettingsKey = "settings.json"
	ConfigDir   = "/etc/redis"
	DataDir     = "/data"

	EnvPod     = "REDIS_AGENT_POD"
	EnvPodName = "REDIS_AGENT_POD_NAME"
	EnvPodIP   = "REDIS_AGENT_POD_IP"
)

// Mode is the kind of server in a pod.
type Mode string

// The modes, which are also the values of the redis_setup_type label.
const (
	Standalone  Mode = "standalone"
	Replication Mode = "replication"
	Sentinel    Mode = "sentinel"
)

// Port returns the agent's port beside a server on serverPort. It is derived so that servers which share a host's
// network do not collide.
func Port(serverPort int) int { return serverPort + 3000 }

// Pod holds what is fixed for the life of a pod. It is JSON in the variable EnvPod.
type Pod struct {
	Mode Mode `json:"mode"`
	Port int  `json:"port"`
	// Durable means the data directory outlives the pod.
	Durable      bool      `json:"durable,omitempty"`
	GraceSeconds int64     `json:"graceSeconds"`
	TLS          *TLSFiles `json:"tls,omitempty"`
	// ACLFile is a file of further users.
	ACLFile string `json:"aclFile,omitempty"`
	// PasswordFromEnv means the user gave REDIS_PASSWORD in spec.env.
	PasswordFromEnv bool `json:"passwordFromEnv,omitempty"`
	// ConfigHash is the Hash of the Settings.Config that the pod was made for.
	ConfigHash string `json:"configHash"`
}

// TLSFiles are paths in the pod. The CA file need not exist.
type TLSFiles struct {
	Cert string `json:"cert"`
	Key  string `json:"key"`
	CA   string `json:"ca"`
}

// Settings hold what may change while a pod runs. They are JSON in a mounted Secret.
type Settings struct {
	Credentials Credentials `json:"credentials"`
	// Password is the default user's. Users are the user's own.
	Password []byte        `json:"password,omitempty"`
	Users    redisconf.ACL `json:"users,omitempty"`
	// Config is the part of the config file that comes from the spec.
	Config string `json:"config,omitempty"`

	// Domain follows the pod's name in its DNS name.
	Domain string `json:"domain"`
	// AnnounceHostname makes the server known by its DNS name.
	AnnounceHostname bool `json:"announceHostname,omitempty"`
	// Members resolves to every data pod of the group, and Route to the Service that clients write through.
	Members string `json:"members,omitempty"`
	Route   string `json:"route,omitempty"`
	// Lone means the group has one member, which may start as its primary.
	Lone bool `json:"lone,omitempty"`
	// OwnFence means the user set min-replicas-to-write, so nobody else may.
	OwnFence bool `json:"ownFence,omitempty"`

	// Group is what a Sentinel monitors, and MemberPort the port of its servers.
	Group      *redis.Group `json:"group,omitempty"`
	MemberPort int          `json:"memberPort,omitempty"`
	// SentinelSeed makes Sentinel IDs stable within an instance and distinct between instances.
	SentinelSeed string `json:"sentinelSeed,omitempty"`
}

// Credentials are generated for each instance, even one with no password, so that a recycled pod IP cannot join two.
type Credentials struct {
	// Agent is the bearer token of control calls. The others are the passwords of the internal users.
	Agent       string `json:"agent"`
	Operator    string `json:"operator"`
	Replication string `json:"replication"`
	Sentinel    string `json:"sentinel"`
	Exporter    string `json:"exporter"`
}

// The internal users.
const (
	OperatorUser    = redisconf.InternalUserPrefix
	AgentUser       = redisconf.InternalUserPrefix + "-agent"
	ReplicationUser = redisconf.InternalUserPrefix + "-replication"
	SentinelUser    = redisconf.InternalUserPrefix + "-sentinel"
	ExporterUser    = redisconf.InternalUserPrefix + "-exporter"
)

// Hash returns a short fingerprint of content.
func Hash(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }
