package topology

import (
	"fmt"

	"github.com/redis-operator/redis-operator/internal/clustermap"
	"github.com/redis-operator/redis-operator/internal/lease"
)

// Verb is a kind of action.
type Verb string

// String returns the name of the constant, for logs.
func (v Verb) String() string { return string(v) }

// Actions on a member of a group or a Cluster.
const (
	// Promote makes the member a primary. In a Cluster it asks for votes, and goes on without them if they are denied.
	Promote Verb = "Promote"
	// Follow makes the member a replica: of the plan's primary in a group, and of Targets[0] in a Cluster.
	Follow Verb = "Follow"
	// Kill has the agent end a frozen or suspended server.
	Kill Verb = "Kill"
	// Dismiss lets a primary's lease go on without the silent voters in Targets.
	Dismiss Verb = "Dismiss"
	// SetWitness gives a primary's lease the Witness that breaks ties.
	SetWitness Verb = "SetWitness"
	// SetAside moves the data into a folder of the volume, so that the server starts empty.
	SetAside Verb = "SetAside"
	// HandOver has a primary pass its role to one of Targets, without losing a write.
	HandOver Verb = "HandOver"
	// Restart deletes the pod, so that it comes back with the current spec.
	Restart Verb = "Restart"
	// ReplaceVolume deletes the pod with its outdated volumes, so that it comes back empty.
	ReplaceVolume Verb = "ReplaceVolume"
)

// Actions on a member of a group.
const (
	// Park makes the member a replica of no server. It keeps its copy, takes no writes and acknowledges none.
	Park Verb = "Park"
	// CloseTerm has a replica give up its claim to succeed its last primary.
	CloseTerm Verb = "CloseTerm"
	// SetFence sets min-replicas-to-write to Fence.
	SetFence Verb = "SetFence"
	// FollowSource makes the member a replica of the server that the group imports from.
	FollowSource Verb = "FollowSource"
	// CutOver promotes that member once it has all that the source has.
	CutOver Verb = "CutOver"
	// Demote has a primary end its writes and follow the other site, once that has them all.
	Demote Verb = "Demote"
)

// Actions on a Sentinel.
const (
	// Monitor is SENTINEL MONITOR, for the plan's primary.
	Monitor Verb = "Monitor"
	// Unmonitor is SENTINEL REMOVE.
	Unmonitor Verb = "Unmonitor"
	// SendHello tells a Sentinel of the primary at a higher epoch, as a peer would after a failover.
	SendHello Verb = "SendHello"
	// Configure sets the quorum and the timings of the spec.
	Configure Verb = "Configure"
	// ForgetStalePeers makes a Sentinel discover the replicas and the other Sentinels anew.
	ForgetStalePeers Verb = "ForgetStalePeers"
)

// Actions on a node of a Cluster.
const (
	// Meet is CLUSTER MEET, for each of Targets.
	Meet Verb = "Meet"
	// Forget is CLUSTER FORGET, for each of the node IDs in Targets.
	Forget Verb = "Forget"
	// SetConfigEpoch gives a new node its first Epoch.
	SetConfigEpoch Verb = "SetConfigEpoch"
	// RequestVotes is CLUSTER FAILOVER FORCE: the replica asks for votes at once.
	RequestVotes Verb = "RequestVotes"
	// TakeOver is CLUSTER FAILOVER TAKEOVER: the replica asks for no votes.
	TakeOver Verb = "TakeOver"
	// Release lets a held server start. If there are Targets, its agent must first reach one of them.
	Release Verb = "Release"
	// AddSlots is CLUSTER ADDSLOTS, for Slots, which the node may own already. It also raises the config epoch.
	AddSlots Verb = "AddSlots"
	// MoveSlots migrates some of Slots to Targets[0].
	MoveSlots Verb = "MoveSlots"
	// ResumeMigration finishes a migration of Slots to Targets[0] that was cut short.
	ResumeMigration Verb = "ResumeMigration"
	// SetSlotStable is CLUSTER SETSLOT STABLE, for Slots.
	SetSlotStable Verb = "SetSlotStable"
)

// Action is one call to a member or a Sentinel.
type Action struct {
	Verb Verb
	// On names the pod to call.
	On string
	// Targets are other members, best first where one is to be chosen. For Forget they are node IDs.
	Targets []string
	// Election belongs to Promote and TakeOver. If it is set, the member's agent must first win the lease with this backing.
	Election *lease.Backing
	// Witness belongs to SetWitness, and is zero for none.
	Witness lease.Voter
	// Fence belongs to SetFence.
	Fence int
	// Epoch and Slots belong to actions on a Cluster.
	Epoch int64
	Slots clustermap.Slots
	// LostBytes belongs to SetAside. It is an upper bound on the bytes of writes that no other copy has.
	LostBytes int64
	// OnlyIfEmpty belongs to Restart. The server has no volume and no replica, so it must take no write from now on.
	OnlyIfEmpty bool
}

var phrases = map[Verb]string{
	Promote:          "promote %s",
	Follow:           "attach %s",
	Kill:             "kill %s",
	Dismiss:          "release %s from its silent replicas",
	CloseTerm:        "close the term of %s",
	SetWitness:       "name a witness to %s",
	SetAside:         "set aside the data of %s",
	HandOver:         "hand over from %s",
	Restart:          "restart %s",
	ReplaceVolume:    "replace the volume of %s",
	Park:             "detach %s",
	SetFence:         "set min-replicas-to-write on %s",
	FollowSource:     "start the import on %s",
	CutOver:          "end the import on %s",
	Demote:           "demote %s",
	Monitor:          "register the primary with %s",
	Unmonitor:        "remove the group from %s",
	SendHello:        "announce the primary to %s",
	Configure:        "configure %s",
	ForgetStalePeers: "remove stale peers from %s",
	Meet:             "introduce the other nodes to %s",
	Forget:           "remove stale nodes from %s",
	SetConfigEpoch:   "set the config epoch of %s",
	RequestVotes:     "start the election of %s",
	TakeOver:         "hand the slots to %s",
	Release:          "release %s",
	AddSlots:         "assign slots to %s",
	MoveSlots:        "move slots from %s",
	ResumeMigration:  "finish the open slots of %s",
	SetSlotStable:    "close the open slots of %s",
}

// Describe returns the action as a phrase for users that can follow "Cannot ", such as "promote cache-1".
func (a Action) Describe() string { return fmt.Sprintf(phrases[a.Verb], a.On) }
