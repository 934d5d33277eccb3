package k8sutils

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/redis-operator/redis-operator/api/v1beta2"
	"github.com/redis-operator/redis-operator/internal/agentapi"
)

// The values of the role label in a Cluster. They name the StatefulSet, not what the server is now.
const (
	RoleLeader   = "leader"
	RoleFollower = "follower"
)

const portBus = "redis-bus"

func cluster(r *v1beta2.RedisCluster) []PodSet {
	spec := &r.Spec
	describe := func(name, role string, own *v1beta2.ClusterRole, replicas int32) PodSet {
		set := PodSet{
			CommonSpec: spec.CommonSpec, DataSpec: spec.DataSpec, Placement: own.Placement, Probes: own.Probes,
			Name: name, Role: role, BudgetName: name, PDB: own.PDB, Mode: agentapi.Cluster, Port: spec.Port, Replicas: replicas,
			Storage: spec.Storage.Base(), Durable: spec.Persistent(), Extra: spec.Storage.Base().Extra(),
			RoleConfig: own.RedisConfig, HostNetwork: spec.HostNetwork,
		}
		set.KubernetesConfig.Resources = spec.ResourcesOf(own)
		if spec.Storage.HasNodeConfVolume() {
			set.NodeConf = &spec.Storage.NodeConfVolumeClaimTemplate
		}
		return set
	}
	return []PodSet{
		describe(r.LeaderStatefulSetName(), RoleLeader, &spec.RedisLeader, leadersOf(r)),
		describe(r.FollowerStatefulSetName(), RoleFollower, &spec.RedisFollower, spec.Followers()),
	}
}

// IsCluster reports whether the pods are Cluster nodes.
func (s PodSet) IsCluster() bool { return s.Mode == agentapi.Cluster }

func (s PodSet) busPort() int32 { return s.Port + v1beta2.ClusterBusOffset }

// InstanceSelector returns labels that select all pods of the resource that are of this set's mode.
func (s PodSet) InstanceSelector() map[string]string {
	if !s.IsCluster() {
		return s.Selector()
	}
	return map[string]string{v1beta2.LabelCluster: s.Owner.GetName(), v1beta2.LabelSetupType: s.Selector()[v1beta2.LabelSetupType]}
}

// shardMates selects the pod of the other role with the same ordinal, which the operator puts in the same shard.
func (s PodSet) shardMates(topologyKey string) corev1.PodAffinityTerm {
	return corev1.PodAffinityTerm{
		LabelSelector:  &metav1.LabelSelector{MatchLabels: s.InstanceSelector()},
		MatchLabelKeys: []string{appsv1.PodIndexLabel}, TopologyKey: topologyKey,
	}
}

// AnnouncesNodePorts reports whether each pod is to be known by a port of its node.
func (s PodSet) AnnouncesNodePorts(settings agentapi.Settings) bool {
	return s.IsCluster() && s.KubernetesConfig.Service.AdditionalType() == corev1.ServiceTypeNodePort && !s.Unexposed(settings)
}

func (s PodSet) podServices() (services []*corev1.Service) {
	for ordinal := range s.Replicas {
		name := v1beta2.PodName(s.Name, ordinal)
		service := s.service(name, nil)
		service.Spec.Selector[appsv1.StatefulSetPodNameLabel] = name
		service.Spec.Ports = append(service.Spec.Ports, servicePort(portBus, s.busPort()))
		// The bus runs through it, and a node becomes ready only over the bus.
		service.Spec.Type, service.Spec.PublishNotReadyAddresses = corev1.ServiceTypeNodePort, true
		services = append(services, service)
	}
	return services
}

// NodePortsOf returns the ports that Kubernetes has given to a pod's own Service, or false if it has none.
func NodePortsOf(service *corev1.Service) (ports agentapi.NodePorts, ok bool) {
	for _, port := range service.Spec.Ports {
		if port.Name == portBus {
			ports.Bus = int(port.NodePort)
		} else {
			ports.Client = int(port.NodePort)
		}
	}
	return ports, ports.Bus != 0 && ports.Client != 0
}

// shardBudgets keeps a drain from taking more than one member of a shard, or a copy that has no other and no volume.
// They select by a label that the operator keeps, since followers change shards.
func (s PodSet) shardBudgets(r *v1beta2.RedisCluster, existing []policyv1.PodDisruptionBudget) (budgets []*policyv1.PodDisruptionBudget) {
	hasOwn := func(set PodSet) bool {
		return set.PDB.IsEnabled() || slices.ContainsFunc(existing, set.isRivalBudget)
	}
	if r.Spec.RedisLeader.PDB != nil && r.Spec.RedisFollower.PDB != nil || slices.ContainsFunc(Describe(r, s.Platform), hasOwn) {
		return nil
	}
	planned := 1 + r.Spec.Followers()/r.Spec.Leaders()
	for _, shard := range r.Status.Shards {
		needed := max(planned, int32(len(shard.Members))) - 1
		if needed == 0 && s.Durable {
			continue
		}
		budget := s.budget(v1beta2.ShardBudgetName(r.Name, shard.Name), merge(s.InstanceSelector(), map[string]string{v1beta2.LabelShard: shard.Name}))
		// With maxUnavailable, Kubernetes would count the pods of both whole StatefulSets as expected.
		budget.Spec.MinAvailable = ptr.To(intstr.FromInt32(max(1, needed)))
		budgets = append(budgets, budget)
	}
	return budgets
}
