package main

// guard is a safety rule of the deciders or the lease that a simulation must depend on.
type guard struct {
	// name is that of the comment "// guard: NAME" at the end of a line in markedFolders.
	name string
	// suite is the folder of the simulation.
	suite string
	// removal is Go source that replaces the marked expression, in which $ stands for that expression.
	removal string
}

const (
	groupSuite   = "internal/topology/simulation"
	clusterSuite = "internal/topology/clustersimulation"
	leaseSuite   = "internal/lease/simulation"
	gateSuite    = "internal/gate"
	agentSuite   = "internal/agent"
	deciderSuite = "internal/topology/group"
)

// testsOfOtherSuites has the -run pattern for each suite that is not a simulation.
var testsOfOtherSuites = map[string]string{gateSuite: ".", agentSuite: "Gate", deciderSuite: "."}

// Removals keep the expression, so that the variables in it stay in use.
const (
	never   = "false && ($)"
	always  = "true || ($)"
	zero    = "0 * ($)"
	nothing = "($)[:0]"
)

var guards = []guard{
	// A better copy is never overwritten.
	{"highest-offset-wins", groupSuite, zero},
	{"newer-timeline-wins", groupSuite, never},
	{"writer-beats-reloaded-offset", groupSuite, never},
	{"behind-is-not-in-sync", groupSuite, never},
	{"store-who-is-behind", groupSuite, nothing},
	{"keep-diverged-copy", groupSuite, never},
	{"set-aside-before-overwrite", groupSuite, never},
	{"wait-for-better-copy", groupSuite, never},
	{"wait-for-unreadable-writer", groupSuite, never},
	{"reloaded-copy-waits-for-all", groupSuite, never},
	{"better-copy-demotes-primary", groupSuite, always},

	// Only one primary takes writes.
	{"wait-out-the-fence", groupSuite, never},
	{"park-replicas-first", groupSuite, never},
	{"kill-frozen-primary", groupSuite, never},
	{"fence-is-half-the-group", groupSuite, "min(1, $)"},
	{"distrust-replaced-primary", groupSuite, never},
	{"no-promotion-during-handover", groupSuite, never},
	{"confirm-role-changes", groupSuite, never},

	// Unknown is not empty, and the only copy is never removed.
	{"unknown-is-not-empty", groupSuite, never},
	{"volume-may-hold-data", groupSuite, always},
	{"rollout-keeps-only-copy", groupSuite, never},
	{"scale-in-keeps-primary", groupSuite, never},
	{"scale-in-keeps-copy", groupSuite, never},
	{"restart-only-while-others-serve", groupSuite, nothing},

	// A write that WAIT has confirmed survives a failover.
	{"wait-for-synced-replica", groupSuite, never},
	{"unseen-replica-may-have-rejoined", groupSuite, never},

	// The same promises for a Cluster, and those of a reshard.
	{"cluster-stale-primary-stays-held", clusterSuite, always},
	{"cluster-wait-for-better-copy", clusterSuite, nothing},
	{"cluster-reloaded-replica-waits", clusterSuite, never},
	{"cluster-silent-pod-may-hold-slots", clusterSuite, nothing},
	{"cluster-finish-open-slots", clusterSuite, always},
	{"cluster-move-each-slot-once", clusterSuite, "max(16384, $)"},
	{"cluster-keep-pod-with-slots", clusterSuite, never},
	{"cluster-correct-old-addresses", clusterSuite, never},
	{"cluster-empty-timeline-does-not-rank", clusterSuite, always},
	{"cluster-stopping-owner-meets-successor", clusterSuite, never},
	{"cluster-no-node-misses-a-migration", clusterSuite, never},
	{"cluster-removed-primary-stays-held", clusterSuite, never},
	{"cluster-correct-stale-views", clusterSuite, never},
	{"cluster-close-abandoned-imports", clusterSuite, never},

	// The lease keeps a group or a shard to one writer.
	{"lease-promise-is-kept", leaseSuite, never},
	{"lease-restart-keeps-promise", leaseSuite, "($).Add(-duration)"},
	{"lease-counts-from-sending", leaseSuite, "($).Add(now.Sub(sentAt))"},
	{"lease-vote-ends-promises", leaseSuite, never},
	{"lease-one-vote", leaseSuite, never},
	{"lease-election-needs-majority", leaseSuite, always},
	{"lease-ended-term-needs-all-rivals", leaseSuite, always},
	{"lease-primary-abstains", leaseSuite, never},
	{"lease-restarted-voter-is-new", leaseSuite, never},
	{"lease-former-voters-count", leaseSuite, never},
	{"lease-dismissal-awaits-voters", leaseSuite, never},
	{"dismiss-only-a-minority", leaseSuite, never},
	{"gone-voter-may-have-voted", leaseSuite, "($) && mayVote(t.pod(voter.Name))"},
	{"unopposed-leaves-no-majority", leaseSuite, never},
	{"running-primary-needs-election", groupSuite, always},
	{"replaced-primary-stays-suspended", groupSuite, always},
	{"close-term-before-unelected-primary", groupSuite, never},
	{"cluster-release-needs-new-owner", clusterSuite, never},
	{"cluster-replaced-primary-stays-suspended", clusterSuite, never},
	{"cluster-replaced-primary-is-behind", clusterSuite, never},

	// A replica that the lease knows to be behind is not promoted.
	{"lease-behind-gets-no-vote", leaseSuite, never},
	{"lease-successor-keeps-up", groupSuite, always},
	{"only-successors-are-promotable", groupSuite, always},
	{"wait-for-acking-replica", groupSuite, never},
	{"dismissed-is-behind", groupSuite, never},
	{"cluster-behind-is-not-promotable", clusterSuite, never},

	// With synchronous durability, no acknowledged write is lost.
	{"gate-holds-replies", gateSuite, never},
	{"gate-drops-after-failure", gateSuite, always},
	{"barrier-needs-majority", agentSuite, always},
	{"barrier-needs-the-offset", agentSuite, always},
	{"barrier-keeps-to-one-timeline", agentSuite, never},
	{"barrier-needs-lease-before-7", agentSuite, never},
	{"quorum-witness-beats-files", deciderSuite, never},
	{"quorum-needs-witnesses", groupSuite, never},
	{"quorum-parks-witnesses", deciderSuite, never},
	{"quorum-changes-after-a-barrier", deciderSuite, always},
	{"quorum-changes-when-all-know", deciderSuite, always},
	{"quorum-shrinks-first", deciderSuite, always},
}
