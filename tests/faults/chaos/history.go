package chaos

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// Event is a fault as it happened.
type Event struct {
	Fault
	// The fault took effect between Start and Applied, and was undone by End.
	Start, Applied, End time.Time
	// Pods are those that had the fault's role.
	Pods []string
}

func (e Event) String() string {
	return strings.TrimSpace(fmt.Sprintf("%v %v %s", Span{e.Start, e.End}, e.Fault, strings.Join(e.Pods, " ")))
}

// Member is a server's pod. Its volume keeps it on one node.
type Member struct {
	Pod   string
	Node  string
	Shard int
}

// History is what happened to one instance during one round.
type History struct {
	Span
	Members []Member
	// Pods has the name of the pod that had each host.
	Pods map[string]string
	// LeaderNode had the leading operator when the round began.
	LeaderNode string
	// LeaderSince is when the operator that led after the round began to lead.
	LeaderSince time.Time
	Events      []Event
	// Writes are those that were acknowledged in this round. Lost are those, of any round, that are gone after it.
	Writes, Lost []load.Write
	// Accesses are this round's reads and writes of the register, and EarlierSets the writes of the rounds before.
	Accesses, EarlierSets []load.Write
	// Ready holds the spans during which the resource was Ready.
	Ready []Span
	// NotWhole says what was still wrong when the wait after the round ended. It is empty if the instance was whole.
	NotWhole string
}

// Check names a promise that a History must keep.
type Check string

// The checks.
const (
	OneWriter   Check = "one-writer"
	NoLoss      Check = "no-loss"
	WholeAgain  Check = "whole-again"
	ReadyIsTrue Check = "ready-is-true"
)

// Violation is a broken promise.
type Violation struct {
	Check Check
	Span
	Detail string
}

func (v Violation) String() string { return fmt.Sprintf("%s, %v: %s", v.Check, v.Span, v.Detail) }

// Judge returns the violations of all checks.
func (h History) Judge() []Violation {
	return slices.Concat(h.checkOneWriter(), h.checkNoLoss(), h.checkWholeAgain(), h.checkReadyIsTrue())
}

func (h History) checkWholeAgain() []Violation {
	if h.NotWhole == "" {
		return nil
	}
	return []Violation{{WholeAgain, h.Span, h.NotWhole}}
}

// serverName is for messages.
func (h History) serverName(host string) string { return fmt.Sprintf("%s (%s)", h.Pods[host], host) }
