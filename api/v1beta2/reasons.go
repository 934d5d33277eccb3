package v1beta2

// Reasons of the Ready, Reconciling and Stalled conditions that concern the spec and the Kubernetes objects. The
// reasons that concern the servers are listed in docs/guarantees.md.
const (
	ReasonReady              = "Ready"
	ReasonApplying           = "Applying"
	ReasonSecretMissing      = "SecretMissing"
	ReasonConfigMapMissing   = "ConfigMapMissing"
	ReasonReplicationMissing = "ReplicationMissing"
	ReasonPodCannotStart     = "PodCannotStart"
	ReasonInvalidSpec        = "InvalidSpec"
	ReasonInvalidConfig      = "InvalidConfig"
	ReasonNameConflict       = "NameConflict"
	ReasonBackupMissing      = "BackupMissing"
	ReasonRestoreFailed      = "RestoreFailed"
	ReasonCallFailed         = "CallFailed"
)

// Further conditions, which are present only while they are true.
const (
	// ConditionPaused shows that skip-reconcile is set, so the other conditions are not being updated.
	ConditionPaused = "Paused"
	// ConditionPartlyApplied lists what the spec asks for and the instance runs without.
	ConditionPartlyApplied = "PartlyApplied"
	// ConditionDataLost shows that the instance had to start empty. It stays until the spec next changes.
	ConditionDataLost = "DataLost"
	// ConditionAdopted shows that pods made by the Opstree operator still run, and lack the full guarantees.
	ConditionAdopted = "Adopted"
)
