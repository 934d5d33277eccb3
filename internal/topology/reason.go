package topology

import "slices"

// Reason says why an instance is not ready. It is shown in the resource's conditions.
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
	Importing           Reason = "Importing"
	Demoting            Reason = "Demoting"
	Forming             Reason = "Forming"
	Resharding          Reason = "Resharding"
)

// Reasons that need a person, unless what is missing returns.
const (
	BetterCopyMayExist   Reason = "BetterCopyMayExist"
	DataDiverged         Reason = "DataDiverged"
	DataUnreadable       Reason = "DataUnreadable"
	IncompatibleImage    Reason = "IncompatibleImage"
	HandoverFailed       Reason = "HandoverFailed"
	RestartWouldLoseData Reason = "RestartWouldLoseData"
	ScaleInWouldNotFit   Reason = "ScaleInWouldNotFit"
	ImportRefused        Reason = "ImportRefused"
	// SourceDiverged means that the source of an import lacks writes which have been imported from it.
	SourceDiverged Reason = "SourceDiverged"
	// PromotionRefused means that a standby has no token that fits its copy.
	PromotionRefused Reason = "PromotionRefused"
)

var (
	passingReasons = []Reason{
		WaitingForPods, Syncing, FailingOver, HandingOver, PrimaryUnreachable, WaitingForSentinels, RollingOut, ScalingIn,
		Importing, Demoting, Forming, Resharding,
	}
	stallingReasons = []Reason{
		BetterCopyMayExist, DataDiverged, DataUnreadable, IncompatibleImage, HandoverFailed, RestartWouldLoseData,
		ScaleInWouldNotFit, ImportRefused, SourceDiverged, PromotionRefused,
	}
)

// Reasons lists every reason.
func Reasons() []Reason { return slices.Concat(passingReasons, stallingReasons) }

// Stalls reports whether the reason needs a person.
func (r Reason) Stalls() bool { return slices.Contains(stallingReasons, r) }
