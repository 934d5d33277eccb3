package v1beta2

import (
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// immutables are the properties that cannot change while an instance runs. The one exception is that an instance with
// replicas can gain a data volume.
type immutables struct {
	dataPVC, nodeConfPVC bool
	// port is zero outside a Cluster.
	port int32
}

// immutablesOf returns what a defaulted spec asks for, and the name of a StatefulSet that shows what runs.
func immutablesOf(instance Instance) (wanted immutables, statefulSet string) {
	var l layout
	switch r := instance.(type) {
	case *Redis:
		l = r.layout()
	case *RedisReplication:
		l = r.layout()
	case *RedisSentinel:
		l = r.layout()
	case *RedisCluster:
		l, wanted.port = r.layout(), r.Spec.Port
	}
	wanted.dataPVC = l.persistent
	wanted.nodeConfPVC = l.nodeConf
	return wanted, l.statefulSets[0]
}

// FirstStatefulSetName returns the name of the StatefulSet that ValidateChange needs. Call Default first.
func FirstStatefulSetName(instance Instance) string {
	_, name := immutablesOf(instance)
	return name
}

// runningImmutables reads the immutables from a StatefulSet. If that states no port, the stored one is assumed.
func runningImmutables(live *appsv1.StatefulSet, stored immutables) immutables {
	pod := &live.Spec.Template.Spec
	running := immutables{port: stored.port}
	for _, template := range live.Spec.VolumeClaimTemplates {
		if template.Name == VolumeNodeConf {
			running.nodeConfPVC = true
		} else {
			running.dataPVC = true
		}
	}
	for _, variable := range pod.Containers[0].Env {
		if variable.Name != "REDIS_PORT" || stored.port == 0 {
			continue
		}
		if port, err := strconv.ParseUint(variable.Value, 10, 16); err == nil {
			running.port = int32(port)
			break
		}
	}
	return running
}

// ValidateChange returns the changes from stored to instance that cannot be carried out. Both must be defaulted. live
// is the StatefulSet that FirstStatefulSetName names, or nil if there is none. A value that is stored already, or that
// matches what runs, is accepted.
func ValidateChange(stored, instance Instance, live *appsv1.StatefulSet) field.ErrorList {
	newlyUnmet := NewErrors(ValidateNew(stored), ValidateNew(instance))
	if live == nil {
		return newlyUnmet
	}
	before, _ := immutablesOf(stored)
	wanted, _ := immutablesOf(instance)
	running := runningImmutables(live, before)

	var p problems
	// Going back to what runs must always be possible, even if a new instance would be refused for that spec.
	reverts := before != running && wanted == running
	if !reverts {
		p.add(newlyUnmet...)
	}
	const recreate = "delete the resource, keeping its volumes, and apply it again"
	if isNewMismatch(wanted.port, before.port, running.port) {
		p.invalid(specPath.Child("port"), wanted.port, "cannot change from %d while the instance runs; %s", running.port, recreate)
	}
	mayAddVolume := wanted.dataPVC && HasReplicas(instance)
	if isNewMismatch(wanted.dataPVC, before.dataPVC, running.dataPVC) && !mayAddVolume {
		p.add(field.Forbidden(storagePath.Child("volumeClaimTemplate"),
			"cannot be removed while the instance runs, nor added to a server that has no replica; copy the data to a new instance"))
	}
	if isNewMismatch(wanted.nodeConfPVC, before.nodeConfPVC, running.nodeConfPVC) {
		p.add(field.Forbidden(storagePath.Child("nodeConfVolume"), "cannot be added or removed while the instance runs; copy the data to a new instance"))
	}
	startsImport := importsUnderSentinels(instance) && !importsUnderSentinels(stored)
	if startsImport && isMonitored(stored) {
		p.add(field.Forbidden(specPath.Child("replicaOf"), "cannot be added while Sentinels monitor the instance, as they would promote a replica; import into a new instance"))
	}
	p.chartDefaults(stored, instance)
	return p.sorted()
}

// isNewMismatch reports whether an update changes a value to something other than what runs.
func isNewMismatch[T comparable](wanted, stored, running T) bool {
	return wanted != stored && wanted != running
}

// HasReplicas reports whether the spec gives every primary a replica.
func HasReplicas(instance Instance) bool {
	switch r := instance.(type) {
	case *RedisReplication:
		return r.Spec.ClusterSize > 1
	case *RedisCluster:
		return r.Spec.Followers() >= r.Spec.Leaders()
	default:
		return false
	}
}

func importsUnderSentinels(instance Instance) bool {
	r, ok := instance.(*RedisReplication)
	if !ok {
		return false
	}
	return r.Spec.ReplicaOf != nil && r.Spec.Sentinel.IsEnabled()
}

// isMonitored reports whether embedded Sentinels have been given a primary, which they are not during an import.
func isMonitored(instance Instance) bool {
	r, ok := instance.(*RedisReplication)
	if !ok || !r.Spec.Sentinel.IsEnabled() {
		return false
	}
	return r.Status.MasterNode != "" && r.Status.ReplicaOf == nil
}
