package v1beta2

// The reasons of the Ready, Reconciling and Stalled conditions of an instance. docs/troubleshooting.md says what to do about each.

// ReasonReady is the reason of an instance that has no problem.
const ReasonReady = "Ready"

// Reasons that concern the spec and the Kubernetes objects.
const (
	ReasonApplying            = "Applying"
	ReasonSecretMissing       = "SecretMissing"
	ReasonConfigMapMissing    = "ConfigMapMissing"
	ReasonReplicationMissing  = "ReplicationMissing"
	ReasonPodCannotStart      = "PodCannotStart"
	ReasonImageCheckFailed    = "ImageCheckFailed"
	ReasonInvalidSpec         = "InvalidSpec"
	ReasonInvalidConfig       = "InvalidConfig"
	ReasonNameConflict        = "NameConflict"
	ReasonBackupMissing       = "BackupMissing"
	ReasonRestoreFailed       = "RestoreFailed"
	ReasonCallFailed          = "CallFailed"
	ReasonCallRefused         = "CallRefused"
	ReasonCallKeepsFailing    = "CallKeepsFailing"
	ReasonPodNotCreated       = "PodNotCreated"
	ReasonVolumeTerminating   = "VolumeTerminating"
	ReasonPaused              = "Paused"
	ReasonHibernated          = "Hibernated"
	ReasonChangingTLS         = "ChangingTLS"
	ReasonWaitingForAddresses = "WaitingForAddresses"
	ReasonBecomingSynchronous = "BecomingSynchronous"
	ReasonMajorityConfirms    = "MajorityConfirms"
)

// Reasons that concern the servers, and pass by themselves.
const (
	ReasonWaitingForPods      = "WaitingForPods"
	ReasonSyncing             = "Syncing"
	ReasonFailingOver         = "FailingOver"
	ReasonHandingOver         = "HandingOver"
	ReasonPrimaryUnreachable  = "PrimaryUnreachable"
	ReasonWaitingForSentinels = "WaitingForSentinels"
	ReasonRollingOut          = "RollingOut"
	ReasonScalingIn           = "ScalingIn"
	ReasonForming             = "Forming"
	ReasonResharding          = "Resharding"
	ReasonImporting           = "Importing"
	ReasonDemoting            = "Demoting"
)

// Reasons that concern the servers, and need a person unless what is missing returns.
const (
	ReasonBetterCopyMayExist   = "BetterCopyMayExist"
	ReasonDataDiverged         = "DataDiverged"
	ReasonDataUnreadable       = "DataUnreadable"
	ReasonIncompatibleImage    = "IncompatibleImage"
	ReasonHandoverFailed       = "HandoverFailed"
	ReasonRestartWouldLoseData = "RestartWouldLoseData"
	ReasonScaleInWouldNotFit   = "ScaleInWouldNotFit"
	ReasonImportRefused        = "ImportRefused"
	ReasonSourceDiverged       = "SourceDiverged"
	ReasonPromotionRefused     = "PromotionRefused"
)

// Reasons for which a client's write would fail, although the servers run.
const (
	ReasonDiskFailing       = "DiskFailing"
	ReasonMaxMemoryReached  = "MaxMemoryReached"
	ReasonMaxClientsReached = "MaxClientsReached"
	ReasonTooFewReplicas    = "TooFewReplicas"
	ReasonWritesPaused      = "WritesPaused"
	ReasonWritesRefused     = "WritesRefused"
)

// Reasons of the conditions that are present only while they are true.
const (
	ReasonSkipReconcile       = "SkipReconcile"
	ReasonFieldsWithoutEffect = "FieldsWithoutEffect"
	ReasonDataLost            = "DataLost"
	ReasonDataSetAside        = "DataSetAside"
	ReasonFenceWeakened       = "FenceWeakened"
	ReasonOOMKilled           = "OOMKilled"
	ReasonFixesMissing        = "FixesMissing"
	ReasonPodsLackAgent       = "PodsLackAgent"
	ReasonWaitingForNode      = "WaitingForNode"
	ReasonReplacementUnsafe   = "ReplacementUnsafe"
	ReasonVolumeNotRetained   = "VolumeNotRetained"
	ReasonCopiesShareNode     = "CopiesShareNode"
	ReasonReplacingPods       = "ReplacingPods"
)

// Reasons that only a RedisUser has.
const (
	ReasonInstanceMissing = "InstanceMissing"
	ReasonRulesRefused    = "RulesRefused"
)

// Reasons that only events have.
const (
	ReasonAdopted           = "Adopted"
	ReasonCertificateIssued = "CertificateIssued"
	ReasonPodReplaced       = "PodReplaced"
	ReasonPrimaryChanged    = "PrimaryChanged"
	ReasonRestarting        = "Restarting"
	ReasonResharded         = "Resharded"
	ReasonRestored          = "Restored"
	// ReasonRequestIgnored is for a force-primary or switchover annotation that was dropped.
	ReasonRequestIgnored = "RequestIgnored"
)
