package plugin

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/engine"
)

// report is what `status` shows. Scripts read its JSON, in which what is not known is absent.
type report struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Ready     bool   `json:"ready"`
	// Conditions are those that hold, other than Ready.
	Conditions []metav1.Condition `json:"conditions,omitempty"`
	// Shards has one entry with no name for a Redis or a replication, and for Cluster pods that are in no shard.
	Shards    []shard                  `json:"shards,omitempty"`
	Sentinels []member                 `json:"sentinels,omitempty"`
	Reshard   *v1beta2.ReshardStatus   `json:"reshard,omitempty"`
	ReplicaOf *v1beta2.ReplicaOfStatus `json:"replicaOf,omitempty"`
	Notes     []string                 `json:"notes,omitempty"`
}

type shard struct {
	Name    string   `json:"name,omitempty"`
	Slots   string   `json:"slots,omitempty"`
	Primary string   `json:"primary,omitempty"`
	Members []member `json:"members"`
}

type member struct {
	Pod      string `json:"pod"`
	Role     string `json:"role,omitempty"`
	State    string `json:"state,omitempty"`
	Node     string `json:"node,omitempty"`
	Engine   string `json:"engine,omitempty"`
	Keys     *int64 `json:"keys,omitempty"`
	LagBytes *int64 `json:"lagBytes,omitempty"`
	// Group is the name under which a Sentinel knows the primary.
	Group string `json:"group,omitempty"`
}

const (
	rolePrimary = "primary"
	roleReplica = "replica"
)

func (s sighting) report() report {
	r := report{Kind: s.kind(), Namespace: s.GetNamespace(), Name: s.GetName(), Ready: s.conditions().ready(), Notes: s.notes}
	for _, condition := range s.Common().Conditions {
		if condition.Status == metav1.ConditionTrue && condition.Type != v1beta2.ConditionReady {
			r.Conditions = append(r.Conditions, condition)
		}
	}
	if len(s.conditions()) == 0 {
		r.Notes = append(r.Notes, s.conditions().summary())
	}
	rest := shard{}
	shardOf := map[string]int{}
	switch resource := s.Instance.(type) {
	case *v1beta2.Redis:
		rest.Primary = s.primaries()[0]
	case *v1beta2.RedisReplication:
		rest.Primary, r.ReplicaOf = resource.Status.MasterNode, resource.Status.ReplicaOf
	case *v1beta2.RedisCluster:
		r.Reshard = resource.Status.Reshard
		for i, stored := range resource.Status.Shards {
			r.Shards = append(r.Shards, shard{Name: stored.Name, Slots: stored.Slots, Primary: stored.Primary, Members: []member{}})
			for _, m := range stored.Members {
				shardOf[m.Pod] = i
			}
		}
	}
	for _, at := range s.slots {
		if i, sharded := shardOf[at.name]; sharded {
			r.Shards[i].add(s.server(at, r.Shards[i].Primary))
		} else if at.set.IsSentinel() {
			r.Sentinels = append(r.Sentinels, s.pod(at))
		} else {
			rest.add(s.server(at, rest.Primary))
		}
	}
	if len(rest.Members) > 0 {
		r.Shards = append(r.Shards, rest)
	}
	return r
}

// add keeps the primary first.
func (s *shard) add(m member) {
	if m.Pod == s.Primary {
		s.Members = slices.Insert(s.Members, 0, m)
	} else {
		s.Members = append(s.Members, m)
	}
}

// pod returns what Kubernetes knows of a slot.
func (s sighting) pod(at slot) member {
	m := member{Pod: at.name}
	if at.set.Watch != nil {
		m.Group = at.set.Watch.Group
	}
	if at.pod != nil {
		m.Node, m.State = at.pod.Spec.NodeName, podState(at)
	} else if !s.podsUnknown {
		m.State = "missing"
	}
	return m
}

func podState(at slot) string {
	switch {
	case at.pod.DeletionTimestamp != nil:
		return "stopping"
	case at.ready():
		return "ready"
	case at.pod.Status.Phase == corev1.PodPending:
		return "pending"
	default:
		return "not ready"
	}
}

// server takes the role from the status only if the server itself does not answer.
func (s sighting) server(at slot, primary string) member {
	m := s.pod(at)
	if at.name == primary {
		m.Role = rolePrimary
	} else if primary != "" {
		m.Role = roleReplica
	}
	own, answered := s.agents[at.name]
	if !answered {
		return m
	}
	if own.Engine != (engine.Engine{}) {
		m.Engine = own.Engine.String()
	}
	m.State = cmp.Or(serverTrouble(own), m.State)
	if own.State != agentapi.Up {
		return m
	}
	m.Role, m.Keys = rolePrimary, &own.Copy.Keys
	if !own.IsPrimary {
		m.Role = roleReplica
	}
	// Offsets compare only within one replication ID.
	if ahead := s.agents[primary]; !own.IsPrimary && at.name != primary && ahead.State == agentapi.Up && ahead.ReplID == own.ReplID {
		m.LagBytes = new(max(0, ahead.Copy.Offset-own.Copy.Offset))
	}
	return m
}

func serverTrouble(status agentapi.Status) string {
	switch {
	case status.State != agentapi.Up:
		return string(status.State)
	case status.HandingOver:
		return "handing over"
	case status.ParkedFor > 0:
		return "parked"
	case status.PrimarySilent:
		return "cut off"
	default:
		return ""
	}
}
