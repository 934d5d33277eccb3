package v1beta2

// The condition types of every kind, as kstatus reads them.
const (
	// ConditionReady is true when the instance matches its spec and serves clients.
	ConditionReady = "Ready"
	// ConditionReconciling is true while the operator works towards the spec.
	ConditionReconciling = "Reconciling"
	// ConditionStalled is true when the operator cannot go on without a person.
	ConditionStalled = "Stalled"
)

// Further conditions of an instance, which are present only while they are true.
const (
	// ConditionPaused shows that skip-reconcile is set, so the other conditions follow only the state of the pods.
	ConditionPaused = "Paused"
	// ConditionPartlyApplied lists what the spec asks for and the instance runs without.
	ConditionPartlyApplied = "PartlyApplied"
	// ConditionDataLost shows that the instance no longer has the data that it had. It stays until the spec next changes.
	ConditionDataLost = "DataLost"
	// ConditionDataSetAside lists the copies that had to make way although they held writes that the primary lacks.
	ConditionDataSetAside = "DataSetAside"
	// ConditionFenceWeakened names a setting under which a partition can leave two primaries that take writes.
	ConditionFenceWeakened = "FenceWeakened"
	// ConditionSynchronous says from when synchronous durability holds.
	ConditionSynchronous = "Synchronous"
	// ConditionDiskFailing names the pods that cannot write to their disks.
	ConditionDiskFailing = "DiskFailing"
	// ConditionOOMKilled names the pods whose server the kernel has killed for lack of memory within the last hour.
	ConditionOOMKilled = "OOMKilled"
	// ConditionNodeLost names the pods that wait for a node which is away, and says when they are replaced or why not.
	ConditionNodeLost = "NodeLost"
	// ConditionCopiesShareNode names the primaries of a Cluster that are on one node with all their replicas.
	ConditionCopiesShareNode = "CopiesShareNode"
	// ConditionPodsOutdated lists the pods that run without a fix of this operator release.
	ConditionPodsOutdated = "PodsOutdated"
	// ConditionAdopted shows that pods made by the Opstree operator still run, and lack the full guarantees.
	ConditionAdopted = "Adopted"
)
