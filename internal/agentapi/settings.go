// Package agentapi is the contract between the operator and the agent: what a pod is told, and the HTTP calls that it
// answers. Pods keep their agent across operator upgrades, so fields are only ever added.
package agentapi

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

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
	NodeFile    = "nodes.conf"

	EnvPod     = "REDIS_AGENT_POD"
	EnvPodName = "REDIS_AGENT_POD_NAME"
	EnvPodIP   = "REDIS_AGENT_POD_IP"
	EnvHostIP  = "REDIS_AGENT_HOST_IP"
)

// Mode is the kind of server in a pod.
type Mode string

// The modes, which are also the values of the redis_setup_type label.
const (
	Standalone  Mode = "standalone"
	Replication Mode = "replication"
	Sentinel    Mode = "sentinel"
	Cluster     Mode = "cluster"
)

// Pod holds what is fixed for the life of a pod. It is JSON in the variable EnvPod.
type Pod struct {
	Mode Mode `json:"mode"`
	Port int  `json:"port"`
	// Durable means the data directory outlives the pod.
	Durable      bool      `json:"durable,omitempty"`
	GraceSeconds int64     `json:"graceSeconds"`
	TLS          *TLSFiles `json:"tls,omitempty"`
	// AllowsPlaintext means that the port takes clients with no TLS too.
	AllowsPlaintext bool `json:"allowsPlaintext,omitempty"`
	// ACLFile is a file of further users.
	ACLFile string `json:"aclFile,omitempty"`
	// PasswordFromEnv means the user gave REDIS_PASSWORD in spec.env.
	PasswordFromEnv bool `json:"passwordFromEnv,omitempty"`
	// MemoryLimit is the container's, in bytes.
	MemoryLimit int64 `json:"memoryLimit,omitempty"`
	// NodeDir holds nodes.conf, if the data directory does not.
	NodeDir string `json:"nodeDir,omitempty"`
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
	Rotation    Rotation    `json:"rotation,omitzero"`
	// CallsRequireTLS means that every agent of the instance speaks TLS, so that no token may be sent or taken without it.
	CallsRequireTLS bool `json:"callsRequireTLS,omitempty"`
	// PeersUseTLS makes a pod that AllowsPlaintext connect to the other servers with TLS.
	PeersUseTLS bool `json:"peersUseTLS,omitempty"`
	// Bus is set in a Cluster whose clients need no TLS.
	Bus *Bus `json:"bus,omitempty"`
	// Exposed means the server is reachable from outside the cluster, so an ACL file must not open it.
	Exposed bool `json:"exposed,omitempty"`
	// LoginConfigMaps names the ConfigMaps that set a password or declare users, so that the operator notices their loss.
	LoginConfigMaps []string `json:"loginConfigMaps,omitempty"`
	// Password is the default user's. Those that it has replaced stay valid while they are in Retiring.
	Password []byte            `json:"password,omitempty"`
	Retiring []RetiredPassword `json:"retiring,omitempty"`
	// Config, Origins and Users are the current Input.
	Config  string        `json:"config,omitempty"`
	Origins []string      `json:"origins,omitempty"`
	Users   redisconf.ACL `json:"users,omitempty"`
	// VolumelessConfig overrides Config in a pod that is not Durable, while the instance is getting volumes.
	VolumelessConfig string `json:"volumelessConfig,omitempty"`
	// ManagedUsers are those of RedisUsers. Each is accepted or refused by itself.
	ManagedUsers []ManagedUser `json:"managedUsers,omitempty"`
	// LastKnownGood is the last Input that is known to work. A server starts with it if it refuses the current one.
	LastKnownGood *Input `json:"proven,omitempty"`
	// MemoryPercent is the share of the memory limit that becomes maxmemory.
	MemoryPercent int32 `json:"memoryPercent,omitempty"`
	// MemoryLimits has the pods whose real limit is not Pod.MemoryLimit.
	MemoryLimits map[string]MemoryLimit `json:"memoryLimits,omitempty"`
	// SharedMaxMemory records a maxmemory that the operator has put into Config, for agents that ignore MemoryLimits.
	SharedMaxMemory int64 `json:"sharedMaxMemory,omitempty"`

	// Domain follows the pod's name in its DNS name.
	Domain string `json:"domain"`
	// AnnounceHostname makes the server known by its DNS name.
	AnnounceHostname bool `json:"announceHostname,omitempty"`
	// Members resolves to every data pod of the group, and PrimaryService to the Service that clients write through.
	Members        string `json:"members,omitempty"`
	PrimaryService string `json:"route,omitempty"`
	// SingleMember means the group has one member, which may start as its primary.
	SingleMember bool `json:"lone,omitempty"`
	// UserSetsFence means the user set min-replicas-to-write, so nobody else may.
	UserSetsFence bool `json:"ownFence,omitempty"`
	// LeaseDuration and BusyTimeout are those of spec.failover, or 0 for the defaults.
	LeaseDuration time.Duration `json:"leaseDuration,omitempty"`
	BusyTimeout   time.Duration `json:"busyTimeout,omitempty"`

	// Gate is set for synchronous durability.
	Gate *Gate `json:"gate,omitempty"`

	// Source is the outside server that the group imports from.
	Source *Source `json:"source,omitempty"`
	// NextSource is the other site, while a group with a primary of its own waits to be demoted.
	NextSource *Source `json:"nextSource,omitempty"`
	// NodePorts are what each Cluster pod announces, if it is reached through its node.
	NodePorts map[string]NodePorts `json:"nodePorts,omitempty"`
	// External is where clients outside Kubernetes reach each pod. An empty Host stands for the address of the pod's node.
	External map[string]redis.Address `json:"external,omitempty"`

	// Group is what a Sentinel monitors, and MemberPort the port of its servers.
	Group      *redis.Group `json:"group,omitempty"`
	MemberPort int          `json:"memberPort,omitempty"`
	// SentinelSeed makes Sentinel IDs stable within an instance and distinct between instances.
	SentinelSeed string `json:"sentinelSeed,omitempty"`
}

// MemoryLimit is a container's real limit in bytes, and the Pod.MemoryLimit that it corrects.
type MemoryLimit struct {
	Declared int64 `json:"declared,omitempty"`
	Actual   int64 `json:"actual"`
}

// MaxMemory returns a share of a memory limit.
func MaxMemory(limit int64, percent int32) int64 {
	return limit/100*int64(percent) + limit%100*int64(percent)/100
}

// Input is the part of the settings that only a server can check.
type Input struct {
	// Config is the part of the config file that comes from the spec. Origins says where each line was written, and
	// is empty if the user wrote none.
	Config  string   `json:"config,omitempty"`
	Origins []string `json:"origins,omitempty"`
	// Users are the user's own.
	Users redisconf.ACL `json:"users,omitempty"`
}

// Input returns the user's present input.
func (s Settings) Input() Input { return Input{Config: s.Config, Origins: s.Origins, Users: s.Users} }

// RetiredPassword is one that the operator removes after Until. An empty one only records that there was none.
type RetiredPassword struct {
	Password []byte    `json:"password,omitempty"`
	Until    time.Time `json:"until"`
}

// Passwords returns those of the default user, the present one first, or none if it needs none.
func (s Settings) Passwords() (passwords []string) {
	if len(s.Password) == 0 {
		return nil
	}
	passwords = append(passwords, string(s.Password))
	for _, old := range s.Retiring {
		if len(old.Password) > 0 {
			passwords = append(passwords, string(old.Password))
		}
	}
	return passwords
}

// Source is a server outside the instance.
type Source struct {
	Address  redis.Address `json:"address"`
	User     string        `json:"user,omitempty"`
	Password []byte        `json:"password,omitempty"`
	TLS      *SourceTLS    `json:"tls,omitempty"`
	// AcceptedReplID names a history of the server that may overwrite what has been imported so far.
	AcceptedReplID string `json:"acceptedReplID,omitempty"`
	// Standby means that the server is another site, with which the group can swap roles.
	Standby bool `json:"standby,omitempty"`
}

// SourceOrNext returns the outside server that the settings name, or nil.
func (s Settings) SourceOrNext() *Source { return cmp.Or(s.Source, s.NextSource) }

// SourceRefusal says why an agent does not follow a Source that it can reach.
type SourceRefusal string

const (
	// SourceUnsuitable is a server that cannot be imported from, such as a node of a Cluster.
	SourceUnsuitable SourceRefusal = "unsuitable"
	// SourceDiverged is one that lacks writes which have been imported, so that a sync would destroy them.
	SourceDiverged SourceRefusal = "diverged"
)

// SourceTLS holds PEM blocks, each of which may be absent.
type SourceTLS struct {
	ServerName string `json:"serverName"`
	CA         []byte `json:"ca,omitempty"`
	Cert       []byte `json:"cert,omitempty"`
	Key        []byte `json:"key,omitempty"`
}

// NodePorts are the ports of a pod's node that lead to it.
type NodePorts struct {
	Client int `json:"client"`
	Bus    int `json:"bus"`
}

// Credentials are generated for each instance, even one with no password, so that a recycled pod IP cannot join two.
type Credentials struct {
	// Agent is the token of control calls. The others are the passwords of the internal users.
	Agent       string `json:"agent"`
	Operator    string `json:"operator"`
	Replication string `json:"replication"`
	Sentinel    string `json:"sentinel"`
	Exporter    string `json:"exporterPassword,omitempty"`
	// LegacyExporter is where 0.1.0 kept Exporter. It is left empty, since that release's agents would let its user read
	// keys and the config. The exporter's user is among the settings' Users instead.
	LegacyExporter string `json:"exporter,omitempty"`
}

// Hash returns a short fingerprint of content.
func Hash(content []byte) string { return fmt.Sprintf("%.8x", sha256.Sum256(content)) }

// CertificateHash returns the fingerprint of a certificate with its CA, or "" if there is none.
func CertificateHash(cert, ca []byte) string {
	if len(cert) == 0 {
		return ""
	}
	return Hash(slices.Concat(cert, ca))
}
