package leasetest

import (
	"fmt"
	"time"

	"github.com/redis-operator/redis-operator/internal/lease"
	"github.com/redis-operator/redis-operator/internal/timing"
)

const (
	duration = timing.LeaseDuration
	// firstBeatTimeout is how long a replica waits for the first beat of a primary whose server answers.
	firstBeatTimeout = 3 * time.Second
)

// Server is what an agent finds when it polls its server. It is zero while none runs.
type Server struct {
	Process, ReplID string
	Offset          int64
	// Answers means that it takes commands. IsBusy means that it does not, and that the agent has not given up on it.
	Answers, IsBusy bool
	// IsSynced means that its copy has been in memory since it synced.
	IsSynced                         bool
	IsPrimary, HandingOver, Stopping bool
	// Replicas are those that are attached to a primary.
	Replicas []Replica
	// LinkedTo is the address of a replica's primary, if the link is up and that answers as a primary.
	LinkedTo string
}

// Replica is a line of a primary's INFO.
type Replica struct {
	Address  string
	Offset   int64
	IsAcking bool
}

// Pod connects an agent to a simulation.
type Pod struct {
	Self lease.Voter
	Poll func() Server
	// The rest may be nil. IsOperatorAway means that the agent has no watch call of the operator.
	IsOperatorAway func() bool
	// OnRound is called when the server stands. OnElection is when it has won, and again if it withdraws.
	OnRound    func(lease.Candidacy)
	OnElection func(c lease.Candidacy, hasWon bool)
	// FencePrimary turns on the fence of the server's primary, and reports whether it is on. A replica becomes exempt only
	// once it is. It is nil where there is no fence, as in a Cluster.
	FencePrimary func() bool
}

// Agent is one run of an agent. Its methods that only read may be called on nil, which stands for an agent that is not
// running or knows no lease.
type Agent struct {
	net      *Network
	pod      Pod
	self     lease.Voter
	rate     float64
	hasEnded bool

	server  Server
	ballots *lease.Ballots
	term    *term
	candidate
	// These are in true time.
	startedAt, informedAt time.Duration

	// exemptProcess is the run of the server that follows a primary with no lease. linkedTo has been followed since linkedAt.
	exemptProcess, linkedTo string
	linkedAt                time.Time
}

// Start runs an agent, whose clock is as slow or as fast as is allowed.
func (n *Network) Start(pod Pod) *Agent {
	a := &Agent{net: n, pod: pod, self: pod.Self, rate: 1 + MaxDrift*(float64(n.random.IntN(2))-0.5)}
	a.ballots, a.startedAt = lease.NewBallots(a.self, a.now(), n.newID), n.now
	n.byAddress[a.self.Address] = a
	a.after(n.Within(lease.BeatInterval(duration)), a.tick)
	return a
}

// Kill ends the agent at once, with no word to the others.
func (a *Agent) Kill() {
	if a == nil || a.hasEnded {
		return
	}
	a.hasEnded, a.term, a.server = true, nil, Server{}
	a.finishRound(false)
	if a.net.byAddress[a.self.Address] == a {
		delete(a.net.byAddress, a.self.Address)
	}
}

// Leave ends an agent whose server has exited, once the primary has released it or a lease's duration has passed.
func (a *Agent) Leave() {
	if !a.IsRunning() {
		return
	}
	a.Refresh()
	deadline := a.now().Add(duration)
	var wait func()
	wait = func() {
		view := a.view()
		isCountedOn := view.Roster.IsSuccessor(a.self.Name) && a.now().Before(view.PromisedUntil)
		if isCountedOn && a.now().Before(deadline) {
			a.after(retryInterval, wait)
		} else {
			a.Kill()
		}
	}
	a.after(retryInterval, wait)
}

// IsOperatorAway reports whether the agent acts without leaving the operator any time.
func (a *Agent) IsOperatorAway() bool {
	return a.IsRunning() && a.pod.IsOperatorAway != nil && a.pod.IsOperatorAway()
}

// IsRunning reports whether the agent answers calls.
func (a *Agent) IsRunning() bool { return a != nil && !a.hasEnded }

func (a *Agent) now() time.Time { return time.Unix(1e9, int64(float64(a.net.now)*a.rate)) }

// after sets a timer by the agent's own clock.
func (a *Agent) after(delay time.Duration, run func()) {
	a.net.After(time.Duration(float64(delay)/a.rate), func() {
		if !a.hasEnded {
			run()
		}
	})
}

func (a *Agent) tick() {
	a.Refresh()
	if a.term != nil {
		a.beat()
	} else {
		a.checkExemption()
		a.considerStanding()
	}
	a.after(lease.BeatInterval(duration), a.tick)
}

// Refresh polls the server, and begins or ends a term if its role has changed.
func (a *Agent) Refresh() {
	if !a.IsRunning() {
		return
	}
	last, current := a.server, a.pod.Poll()
	hasExited := current.Process != last.Process
	if a.term != nil && hasExited {
		a.endTerm(last)
	}
	if hasExited {
		a.releaseVotes()
	}
	a.server = current
	if current.Process == "" { // The agent remembers the history that its server was on.
		a.server.ReplID = last.ReplID
	}
	if !current.Answers && !hasExited { // The agent has only the last INFO that the server gave.
		a.server.Replicas = last.Replicas
	}
	mayGetRoleBack := current.HandingOver && current.LinkedTo == ""
	switch {
	case a.term == nil && current.IsPrimary:
		a.beginTerm()
	case a.term != nil && !current.IsPrimary && !mayGetRoleBack:
		a.endTerm(current)
	}
}

func (a *Agent) leaseServer() lease.Server {
	s := &a.server
	isRunning := s.Answers || s.IsBusy
	isSyncedReplica := s.IsSynced && !s.IsPrimary
	return lease.Server{Process: s.Process, ReplID: s.ReplID, Offset: s.Offset, CanSucceed: isRunning && isSyncedReplica && !s.Stopping}
}

func (a *Agent) view() lease.ReplicaView { return a.ballots.AsReplica(a.leaseServer()) }

// Report returns what the agent tells the operator.
func (a *Agent) Report() lease.Report {
	if !a.IsRunning() {
		return lease.Report{}
	}
	if a.term != nil {
		report := a.term.holder.Report(a.now())
		report.Witnessed = a.ballots.Witnessed()
		return report
	}
	view := a.view()
	return lease.Report{
		Self: a.self, Roster: view.Roster, Successor: view.Successor, Promised: a.now().Before(view.PromisedUntil),
		Elected: a.IsElected(), Exempt: a.IsExempt(), Witnessed: a.ballots.Witnessed(),
	}
}

// Winner returns the pod that the replica knows to have been elected and promoted in place of its primary, or "".
func (a *Agent) Winner() string {
	if !a.IsRunning() {
		return ""
	}
	return a.view().Winner.Name
}

// InformedAt returns the true time at which the primary last revised the latest roster that the agent has received.
func (a *Agent) InformedAt() time.Duration { return a.informedAt }

// IsLocked reports whether the agent keeps Sentinel and the Cluster from changing the server's role.
func (a *Agent) IsLocked() bool {
	if !a.IsRunning() || a.server.IsPrimary {
		return false
	}
	return !a.IsElected() && !a.IsExempt()
}

// IsExempt reports whether the server follows a primary whose beats do not come, and so stands outside the lease.
func (a *Agent) IsExempt() bool {
	if a == nil || a.exemptProcess == "" {
		return false
	}
	return a.exemptProcess == a.server.Process && a.view().Roster.Term == ""
}

func (a *Agent) checkExemption() {
	primary := a.server.LinkedTo
	if a.view().Roster.Term != "" {
		a.exemptProcess, a.linkedTo = "", ""
		return
	}
	if primary == "" {
		return
	}
	if primary != a.linkedTo {
		a.exemptProcess, a.linkedTo, a.linkedAt = "", primary, a.now()
	}
	runsNoLease := a.net.byAddress[primary] == nil || a.now().Sub(a.linkedAt) >= firstBeatTimeout
	isChangingRole := a.server.Stopping || a.server.HandingOver
	if !runsNoLease || isChangingRole || a.IsExempt() {
		return
	}
	if a.pod.FencePrimary == nil || a.pod.FencePrimary() {
		a.exemptProcess = a.server.Process
	}
}

// String sums up the agent's report, for the message of a failed test.
func (a *Agent) String() string {
	if !a.IsRunning() {
		return "no agent"
	}
	r := a.Report()
	names := func(voters []lease.Voter) (names []string) {
		for _, voter := range voters {
			names = append(names, voter.Name)
		}
		return names
	}
	roster := fmt.Sprintf("%s/%d of %s, voters %v, successors %v", r.Roster.Term, r.Roster.Version, r.Roster.Primary.Name,
		names(r.Roster.Voters), r.Roster.SuccessorNames())
	if r.Holding {
		return fmt.Sprintf("%s, bound %v, former %v, silent %v, suspended=%t", roster, r.Bound, names(r.FormerVoters), r.Silent, a.IsSuspended())
	}
	return fmt.Sprintf("%s, successor=%t promised=%t elected=%t exempt=%t", roster, r.Successor, r.Promised, r.Elected, r.Exempt)
}
