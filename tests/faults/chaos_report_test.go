//go:build faults

package faults

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/redis-operator/redis-operator/tests/faults/chaos"
	"github.com/redis-operator/redis-operator/tests/faults/load"
)

// tally is what a chaos run has counted so far.
type tally struct {
	injected, missed map[chaos.Kind]int
	// acknowledged, lost and violations are by topology.
	acknowledged, lost, violations map[string]int
	// The next three are for the checks of synchronous durability. An asynchronous replication is expected to fail those, which
	// shows that they can fail.
	lostThroughService, accesses, nonlinearRounds map[string]int
	// findings has a line for each violation.
	findings []string
}

func newTally() tally {
	return tally{
		injected: map[chaos.Kind]int{}, missed: map[chaos.Kind]int{},
		acknowledged: map[string]int{}, lost: map[string]int{}, violations: map[string]int{},
		lostThroughService: map[string]int{}, accesses: map[string]int{}, nonlinearRounds: map[string]int{},
	}
}

func (t *tally) addFault(kind chaos.Kind, injected bool) {
	if injected {
		t.injected[kind]++
	} else {
		t.missed[kind]++
	}
}

func (t *tally) judgeSynchronous(name string, history chaos.History) []chaos.Violation {
	violations := history.JudgeSynchronous()
	t.lostThroughService[name] += len(history.LostThroughService())
	t.accesses[name] += len(history.Accesses)
	if slices.ContainsFunc(violations, func(v chaos.Violation) bool { return v.Check == chaos.Linearizable }) {
		t.nonlinearRounds[name]++
	}
	return violations
}

// report judges a round of one instance. For a violation it fails the test, and saves the evidence.
func (r *chaosRun) report(round uint64, s *subject, history chaos.History, undone time.Time, logs map[string]string) {
	violations := history.Judge()
	if s.isPlainReplication() {
		strict := r.tally.judgeSynchronous(s.Name, history)
		if s.topology == synchronous {
			violations = append(violations, strict...)
		}
	}
	r.tally.acknowledged[s.Name] += len(history.Writes)
	r.tally.lost[s.Name] += len(history.Lost)
	r.tally.violations[s.Name] += len(violations)
	fmt.Printf("  %s (%s): waited %.1f s to be whole; %d writes, %d lost, %d of those through Services; %d faults so far\n",
		s.Name, s.name, history.To.Sub(undone).Seconds(), len(history.Writes), len(history.Lost), len(history.LostThroughService()), s.faults)
	if len(violations) == 0 {
		return
	}
	r.t.Fail()
	for _, violation := range violations {
		finding := fmt.Sprintf("VIOLATION in round %d on %s: %v", round, s.Name, violation)
		r.tally.findings = append(r.tally.findings, finding)
		fmt.Println(" ", finding)
	}
	files := map[string]string{
		"report.txt":     r.describeRound(round, s, history, violations),
		"state.txt":      s.describe(),
		"status.jsonl":   jsonLines(r.watch.since(s.instance, history.From)),
		"writes.jsonl":   jsonLines(inOrder(history.Writes)),
		"register.jsonl": jsonLines(inOrder(history.Accesses)),
		"lost.jsonl":     jsonLines(inOrder(history.Lost)),
	}
	for title, text := range logs {
		if s.ownsLog(title) || strings.HasPrefix(title, operatorKey.Name) {
			files[title] = text
		}
	}
	folder := filepath.Join(r.folder, fmt.Sprintf("round-%03d-%s", round, s.Name))
	must(r.t, os.MkdirAll(folder, 0o755))
	for name, text := range files {
		must(r.t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o644))
	}
	fmt.Println("  The evidence is in", folder)
}

func (r *chaosRun) describeRound(round uint64, s *subject, history chaos.History, violations []chaos.Violation) string {
	return fmt.Sprintf("Round %d on %v, %v, with the leading operator on %s\n%s\n\nViolations\n%s\nFaults\n%s\nMembers\n%s\nReady\n%s",
		round, s.instance, history.Span, history.LeaderNode, r.replayCommand(round, 1, s.Topology),
		lines(violations), lines(history.Events), lines(history.Members), lines(history.Ready))
}

func inOrder(writes []load.Write) []load.Write {
	return slices.SortedFunc(slices.Values(writes), func(a, b load.Write) int { return a.Answered.Compare(b.Answered) })
}

func lines[T any](values []T) string {
	var text strings.Builder
	for _, value := range values {
		fmt.Fprintf(&text, "  %v\n", value)
	}
	return text.String()
}

func jsonLines[T any](values []T) string {
	var text strings.Builder
	for _, value := range values {
		if err := json.NewEncoder(&text).Encode(value); err != nil {
			fmt.Fprintln(&text, err)
		}
	}
	return text.String()
}

func (r *chaosRun) printSummary(began time.Time) {
	w := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "\nKIND\tINJECTED\tNOT INJECTED")
	for _, kind := range r.schedule.Kinds {
		fmt.Fprintf(w, "%s\t%d\t%d\n", kind, r.tally.injected[kind], r.tally.missed[kind])
	}
	fmt.Fprintln(w, "\nTOPOLOGY\tFAULTS\tA MINUTE\tACKNOWLEDGED\tLOST\tVIOLATIONS")
	for _, s := range r.subjects {
		fmt.Fprintf(w, "%s\t%d\t%.1f\t%d\t%d\t%d\n", s.Name, s.faults, float64(s.faults)/time.Since(began).Minutes(),
			r.tally.acknowledged[s.Name], r.tally.lost[s.Name], r.tally.violations[s.Name])
	}
	fmt.Fprintln(w, "\nTHROUGH THE SERVICE\tLOST\tREGISTER ACCESSES\tROUNDS NOT LINEARIZABLE")
	for _, name := range slices.Sorted(maps.Keys(r.tally.accesses)) {
		fmt.Fprintf(w, "%s\t%d\t%d\t%d\n", name, r.tally.lostThroughService[name], r.tally.accesses[name], r.tally.nonlinearRounds[name])
	}
	must(r.t, w.Flush())
	fmt.Printf("\n%sTo replay this schedule: %s\n", lines(r.tally.findings), r.replayCommand(r.firstRound, r.faults, r.schedule.Topologies...))
}
