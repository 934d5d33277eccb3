package topology

import (
	"fmt"
	"slices"
	"time"

	"github.com/redis-operator/redis-operator/internal/clustermap"
)

// Verb is a kind of action.
type Verb string

// Actions on a member.
const (
	Promote Verb = "promote"
	// Follow makes the member a replica of Plan.Primary.
	Follow   Verb = "attach"
	Park     Verb = "detach"
	SetFence Verb = "set the fence of"
	Kill     Verb = "kill"
	// SetAside moves unreadable data out of the way, so that the server starts empty.
	SetAside Verb = "set aside the data of"
	HandOver Verb = "hand over from"
	Restart  Verb = "restart"
)

// Actions on a Sentinel.
const (
	Monitor Verb = "register the primary with"
	// Announce tells a Sentinel of the primary at a higher epoch, as a peer would after a failover.
	Announce  Verb = "announce the primary to"
	Configure Verb = "configure"
	// ForgetGhosts makes a Sentinel discover its replicas and peers anew.
	ForgetGhosts Verb = "clear the ghosts of"
)

// Action is one call to a member or a Sentinel.
type Action struct {
	Verb Verb
	On   string
	// Targets are other members, best first where one is to be chosen. For Forget they are node IDs.
	Targets []string
	// Fence belongs to SetFence. Epoch and Slots belong to actions on a Cluster.
	Fence int
	Epoch int64
	Slots clustermap.Slots
}

// Reason says why a group is not whole. It is shown in the resource's conditions.
type Reason string

// Reasons that pass by themselves.
const (
	WaitingForPods      Reason = "WaitingForPods"
	Syncing             Reason = "Syncing"
	FailingOver         Reason = "FailingOver"
	HandingOver         Reason = "HandingOver"
	PrimaryUnreachable  Reason = "PrimaryUnreachable"
	WaitingForSentinels Reason = "WaitingForSentinels"
	RollingOut          Reason = "RollingOut"
	ScalingIn           Reason = "ScalingIn"
)

// Reasons that need a person, unless what is missing returns.
const (
	BetterCopyMayExist   Reason = "BetterCopyMayExist"
	DataDiverged         Reason = "DataDiverged"
	DataUnreadable       Reason = "DataUnreadable"
	IncompatibleImage    Reason = "IncompatibleImage"
	HandoverFailed       Reason = "HandoverFailed"
	RestartWouldLoseData Reason = "RestartWouldLoseData"
)

// Stalls reports whether the reason needs a person.
func (r Reason) Stalls() bool {
	return slices.Contains([]Reason{
		BetterCopyMayExist, DataDiverged, DataUnreadable, IncompatibleImage, HandoverFailed, RestartWouldLoseData,
		ScaleInWouldNotFit, ImportRefused,
	}, r)
}

// Plan is the next step.
type Plan struct {
	// Record must be stored, under an optimistic lock, before the first action.
	Record Record
	// Actions run in order. After a failed Promote, the rest are dropped and the route stays.
	Actions []Action
	// Primary is the member that clients belong on once the actions have run. If it is empty, the route stays as it
	// is, unless Unroute asks to send them nowhere.
	Primary string
	Unroute bool
	// Successor is the member that a later step will promote. The route goes there first, as it is slow to move.
	Successor string
	// Cause says why the primary is changing.
	Cause string
	// DataLost means that a group which once had a primary starts empty.
	DataLost bool
	// MayShrink means the surplus members can be removed.
	MayShrink bool
	// Force and Switchover are the user's requests as they now stand: empty once carried out.
	Force      string
	Switchover string

	// Reason is empty if the group is whole.
	Reason  Reason
	Message string
	// Wait is set if the next step is due after a known time.
	Wait time.Duration
}

func (p *Plan) do(verb Verb, on string) { p.Actions = append(p.Actions, Action{Verb: verb, On: on}) }

// report keeps the first reason given, unless a later one needs a person.
func (p *Plan) report(reason Reason, format string, args ...any) {
	if p.Reason == "" || reason.Stalls() && !p.Reason.Stalls() {
		p.Reason, p.Message = reason, fmt.Sprintf(format, args...)
	}
}

// Has reports whether the plan holds an action with one of the verbs.
func (p Plan) Has(verbs ...Verb) bool {
	return slices.ContainsFunc(p.Actions, func(a Action) bool { return slices.Contains(verbs, a.Verb) })
}

// NeedsSecondLook reports whether the plan may run only if a second observation leads to one that Agrees. Servers are
// not all sampled at one instant, so a handover or a Sentinel failover can look like no primary, or the wrong one.
func (p Plan) NeedsSecondLook() bool { return p.Has(Promote, Park, Follow, Announce) }

// Agrees reports whether two plans change roles in the same way.
func (p Plan) Agrees(other Plan) bool {
	return p.Primary == other.Primary && p.Has(Promote) == other.Has(Promote) && p.Has(Park) == other.Has(Park) &&
		p.Has(Announce) == other.Has(Announce)
}
