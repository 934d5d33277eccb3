package plugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// maxReasonWidth keeps an instance on one line. The status of that instance has the whole message.
const maxReasonWidth = 100

// fleetEntry is one line of `status` with no name, and one element of its JSON form.
type fleetEntry struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Ready     bool   `json:"ready"`
	finding
	Durability *durability    `json:"durability,omitempty"`
	Backups    *backupSummary `json:"backups,omitempty"`
}

// fleetStatus lists the instances from six list requests, however many there are. It asks no pod.
func (p *plugin) fleetStatus(ctx context.Context, allNamespaces bool) error {
	if err := p.connect(); err != nil {
		return err
	}
	reader := p.reader(allNamespaces)
	var narrowed []client.ListOption
	if allNamespaces {
		// A fleet has dozens of scheduled backups for each instance, and each schedule's status names its newest.
		unscheduled, err := labels.Parse("!" + v1beta2.LabelSchedule)
		if err != nil {
			return err
		}
		narrowed = append(narrowed, client.MatchingLabelsSelector{Selector: unscheduled})
	}
	var known backupState
	var backupsErr error
	var reading sync.WaitGroup
	reading.Go(func() { known, backupsErr = readBackupState(ctx, reader, narrowed...) })
	instances, err := listInstances(ctx, reader)
	reading.Wait()
	if err != nil && len(instances) == 0 {
		return err
	}
	if err != nil {
		p.say("warning: some instances may be left out: %v", err)
	}
	backups := &known
	if backupsErr != nil {
		p.say("warning: backups are left out: %v", backupsErr)
		backups = nil
	}

	entries := judgeFleet(instances, backups, time.Now())
	switch {
	case p.output == formatJSON:
		return p.printJSON(entries)
	case len(entries) > 0:
		return p.print(fleetText(entries, allNamespaces))
	case allNamespaces:
		p.say("No Redis instances found")
	default:
		p.say("No Redis instances found in namespace %s", p.namespace)
	}
	return nil
}

// judgeFleet returns the instances worst first. backups is nil if they are not known.
func judgeFleet(instances []instance, backups *backupState, now time.Time) []fleetEntry {
	entries := make([]fleetEntry, len(instances))
	for i, in := range instances {
		entry := fleetEntry{Kind: in.kind(), Namespace: in.GetNamespace(), Name: in.GetName(), Ready: in.conditions().ready(), Durability: in.durability()}
		if backups != nil {
			entry.Backups = backups.summaryOf(in, now)
		}
		entry.finding = in.worstFinding(entry.Backups)
		entries[i] = entry
	}
	slices.SortFunc(entries, func(a, b fleetEntry) int {
		return cmp.Or(a.Health.rank()-b.Health.rank(), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Kind, b.Kind))
	})
	return entries
}

// fleetText puts the totals and the runbooks last, where a terminal leaves them in view.
func fleetText(entries []fleetEntry, withNamespaces bool) string {
	rows := [][]string{{"NAMESPACE", "NAME", "HEALTH", "DURABILITY", "BACKUP", "ARCHIVE", "REASON"}}
	counts := map[health]int{}
	var runbooks []string
	for _, e := range entries {
		last, archive := e.Backups.cells()
		name := strings.ToLower(e.Kind) + "/" + e.Name
		rows = append(rows, []string{e.Namespace, name, string(e.Health), e.Durability.cell(), last, archive, oneLine(e.explanation())})
		counts[e.Health]++
		if line := fmt.Sprintf("Runbook for %s: %s", e.Reason, e.Runbook); e.Runbook != "" && !slices.Contains(runbooks, line) {
			runbooks = append(runbooks, line)
		}
	}
	if !withNamespaces {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	var totals []string
	for _, h := range worstFirst {
		if counts[h] > 0 {
			totals = append(totals, fmt.Sprintf("%d %s", counts[h], h))
		}
	}
	lines := []string{table(rows), "", count(len(entries), "instance") + ": " + strings.Join(totals, ", ")}
	return strings.Join(append(lines, runbooks...), "\n")
}

func oneLine(text string) string {
	line := []rune(strings.Join(strings.Fields(text), " "))
	if len(line) > maxReasonWidth {
		return string(line[:maxReasonWidth-3]) + "..."
	}
	return string(line)
}
