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
