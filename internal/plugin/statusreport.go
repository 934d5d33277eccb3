package plugin

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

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
	// Runbook is the page that says what to do about a stall.
	Runbook    string         `json:"runbook,omitempty"`
	Durability *durability    `json:"durability,omitempty"`
	Backups    *backupSummary `json:"backups,omitempty"`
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
	Memory   *gauge `json:"memoryBytes,omitempty"`
	Disk     *gauge `json:"diskBytes,omitempty"`
	Clients  *gauge `json:"clients,omitempty"`
	// Group is the name under which a Sentinel knows the primary.
	Group string `json:"group,omitempty"`
}

// gauge is how much of something is in use. Limit is 0 if there is none.
type gauge struct {
	Used  int64 `json:"used"`
	Limit int64 `json:"limit,omitempty"`
}

const (
	rolePrimary = "primary"
	roleReplica = "replica"
)

func (o observation) report() report {
	r := report{Kind: o.kind(), Namespace: o.GetNamespace(), Name: o.GetName(), Ready: o.conditions().ready(), Notes: o.notes}
	r.Runbook, r.Durability, r.Backups = runbookFor(o.Common().Conditions), o.durability(), o.backups
	for _, primary := range o.primaries() {
		if usage := o.agents[primary].Usage; usage != nil {
			r.Durability.AppendOnly = new(usage.AppendOnly && ptr.Deref(r.Durability.AppendOnly, true))
		}
	}
	for _, condition := range o.Common().Conditions {
		if condition.Status == metav1.ConditionTrue && condition.Type != v1beta2.ConditionReady {
			r.Conditions = append(r.Conditions, condition)
		}
	}
	if len(o.conditions()) == 0 {
		r.Notes = append(r.Notes, o.conditions().summary())
	}
	unsharded := shard{}
	shardOf := map[string]int{}
	switch resource := o.Instance.(type) {
	case *v1beta2.Redis:
		unsharded.Primary = o.primaries()[0]
	case *v1beta2.RedisReplication:
		unsharded.Primary = resource.Status.MasterNode
		r.ReplicaOf = resource.Status.ReplicaOf
	case *v1beta2.RedisCluster:
		r.Reshard = resource.Status.Reshard
		for i, stored := range resource.Status.Shards {
			r.Shards = append(r.Shards, shard{Name: stored.Name, Slots: stored.Slots, Primary: stored.Primary, Members: []member{}})
			for _, m := range stored.Members {
				shardOf[m.Pod] = i
			}
		}
	}
	for _, pod := range o.pods {
		if i, sharded := shardOf[pod.name]; sharded {
			r.Shards[i].add(o.serverMember(pod, r.Shards[i].Primary))
		} else if pod.set.IsSentinel() {
			r.Sentinels = append(r.Sentinels, o.podMember(pod))
		} else {
			unsharded.add(o.serverMember(pod, unsharded.Primary))
		}
	}
	if len(unsharded.Members) > 0 {
		r.Shards = append(r.Shards, unsharded)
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

// podMember returns what Kubernetes knows of a pod.
func (o observation) podMember(pod instancePod) member {
	m := member{Pod: pod.name}
	if pod.set.Monitor != nil {
		m.Group = pod.set.Monitor.Group
	}
	if pod.object != nil {
		m.Node, m.State = pod.object.Spec.NodeName, podState(pod)
	} else if !o.podsUnknown {
		m.State = "missing"
	}
	return m
}

func podState(pod instancePod) string {
	switch {
	case pod.object.DeletionTimestamp != nil:
		return "stopping"
	case pod.ready():
		return "ready"
	case pod.object.Status.Phase == corev1.PodPending:
		return "pending"
	default:
		return "not ready"
	}
}

// serverMember adds what the pod's agent says. primary is the one that the status names, and decides the role only if
// the server itself does not answer.
func (o observation) serverMember(pod instancePod, primary string) member {
	m := o.podMember(pod)
	if pod.name == primary {
		m.Role = rolePrimary
	} else if primary != "" {
		m.Role = roleReplica
	}
	own, answered := o.agents[pod.name]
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
	if usage := own.Usage; usage != nil {
		m.Memory = &gauge{Used: usage.Memory, Limit: usage.MaxMemory}
		m.Clients = &gauge{Used: int64(usage.Clients), Limit: int64(usage.MaxClients)}
		// Without a volume, the figures would be those of the node's disk.
		if usage.DiskSize > 0 && pod.set.KeepsData() {
			m.Disk = &gauge{Used: usage.DiskUsed, Limit: usage.DiskSize}
		}
	}
	// Offsets compare only within one replication ID.
	ofPrimary := o.agents[primary]
	isReplica := !own.IsPrimary && pod.name != primary
	offsetsCompare := ofPrimary.State == agentapi.Up && ofPrimary.ReplID == own.ReplID
	if isReplica && offsetsCompare {
		m.LagBytes = new(max(0, ofPrimary.Copy.Offset-own.Copy.Offset))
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
