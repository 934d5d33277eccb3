package plugin

import (
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// durability says what stands between a failure and the loss of an acknowledged write.
type durability struct {
	// Replication is one of the constants below.
	Replication string `json:"replication"`
	Volumes     bool   `json:"volumes"`
	// AppendOnly is known only if a primary's agent has answered.
	AppendOnly *bool `json:"appendOnly,omitempty"`
}

const (
	replicationNone         = "none"
	replicationAsynchronous = "asynchronous"
	replicationSynchronous  = "synchronous"
)

// durability returns nil for a RedisSentinel. Replication counts as synchronous only once that is in force.
func (in instance) durability() *durability {
	if !in.holdsData() {
		return nil
	}
	main := in.sets[0]
	d := &durability{Replication: replicationNone, Volumes: main.KeepsData()}
	hasReplicas := main.Replicas > 1
	if cluster, isCluster := in.Instance.(*v1beta2.RedisCluster); isCluster {
		hasReplicas = cluster.Spec.Followers() > 0
	}
	if meta.IsStatusConditionTrue(in.Common().Conditions, v1beta2.ConditionSynchronous) {
		d.Replication = replicationSynchronous
	} else if hasReplicas {
		d.Replication = replicationAsynchronous
	}
	return d
}

func (d *durability) String() string {
	parts := []string{d.Replication + " replication", "no volumes"}
	if d.Replication == replicationNone {
		parts[0] = "no replicas"
	}
	if !d.Volumes {
		return strings.Join(parts, ", ")
	}
	parts[1] = "volumes"
	if d.AppendOnly != nil && *d.AppendOnly {
		parts = append(parts, "AOF on")
	} else if d.AppendOnly != nil {
		parts = append(parts, "AOF off")
	}
	return strings.Join(parts, ", ")
}

// cell is the form for a table. It accepts nil.
func (d *durability) cell() string {
	if d == nil {
		return ""
	}
	storage := "memory"
	if d.Volumes {
		storage = "volume"
	}
	return map[string]string{replicationAsynchronous: "async,", replicationSynchronous: "sync,"}[d.Replication] + storage
}
