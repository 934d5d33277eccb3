package chaos

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// The checks of synchronous durability. They cover what goes through the primary's Service, and excuse nothing.
const (
	NoAcknowledgedLoss Check = "no-acknowledged-loss"
	Linearizable       Check = "linearizable"
)

const checkerTimeout = time.Minute

// JudgeSynchronous returns the violations of synchronous durability.
func (h History) JudgeSynchronous() []Violation {
	return slices.Concat(h.checkNoAcknowledgedLoss(), h.checkLinearizable())
}

// LostThroughService returns the lost writes of ordinary clients.
func (h History) LostThroughService() []load.Write {
	return slices.DeleteFunc(slices.Clone(h.Lost), func(write load.Write) bool { return write.Direct })
}

func (h History) checkNoAcknowledgedLoss() []Violation {
	lost := h.LostThroughService()
	if len(lost) == 0 {
		return nil
	}
	slices.SortFunc(lost, func(a, b load.Write) int { return a.Answered.Compare(b.Answered) })
	span := Span{lost[0].Answered, lost[len(lost)-1].Answered}
	return []Violation{{NoAcknowledgedLoss, span, fmt.Sprintf("%d writes that the Service acknowledged are lost", len(lost))}}
}

// register is porcupine's model of one key. An operation's input is a load.Access.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		access := input.(load.Access)
		return !access.IsRead || access.Value == state, access.Value
	},
}

func (h History) checkLinearizable() []Violation {
	operations, err := h.registerOperations()
	if err != nil {
		return []Violation{{Linearizable, h.Span, err.Error()}}
	}
	if result := porcupine.CheckOperationsTimeout(register, operations, checkerTimeout); result != porcupine.Ok {
		return []Violation{{Linearizable, h.Span, fmt.Sprintf("the verdict on %d reads and writes is %s", len(operations), result)}}
	}
	return nil
}

// registerOperations returns the round's accesses, and the writes of all values that it has read. A write that got no
// answer may take effect at any time after it was sent. One that nobody has read cannot matter.
func (h History) registerOperations() (operations []porcupine.Operation, err error) {
	add := func(entry load.Write) {
		operations = append(operations, porcupine.Operation{Input: *entry.Access, Call: entry.Sent.UnixNano(), Return: entry.Answered.UnixNano()})
	}
	isWritten := map[string]bool{"": true}
	for _, entry := range h.Accesses {
		add(entry)
		isWritten[entry.Access.Value] = isWritten[entry.Access.Value] || !entry.Access.IsRead
	}
	// The last write before the round is what a read of an older value is stale against.
	for i, entry := range h.EarlierSets {
		written, isRead := isWritten[entry.Access.Value]
		if isRead && !written || i == len(h.EarlierSets)-1 {
			add(entry)
			isWritten[entry.Access.Value] = true
		}
	}
	for value, written := range isWritten {
		if written {
			continue
		}
		sent, err := load.SentAt(value)
		if err != nil {
			return nil, fmt.Errorf("a read returned %q, which nobody wrote", value)
		}
		operations = append(operations, porcupine.Operation{Input: load.Access{Value: value}, Call: sent.UnixNano(), Return: math.MaxInt64})
	}
	return operations, nil
}

// NameServersBehindGates returns the writes with the host of the server that took each. A server sees the gate's clients on
// its Unix socket, so for those the host comes from a direct write of the same term.
func NameServersBehindGates(writes []load.Write) []load.Write {
	hosts := map[string]string{}
	for _, write := range writes {
		if write.Direct {
			hosts[write.Term] = write.Server
		}
	}
	named := slices.Clone(writes)
	for i, write := range named {
		if strings.HasPrefix(write.Server, "/") {
			named[i].Server = cmp.Or(hosts[write.Term], "the primary of "+write.Term)
		}
	}
	return named
}
