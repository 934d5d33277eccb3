package plugin

import (
	"cmp"
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"github.com/redis-operator/redis-operator/api/v1beta2"
)

// text renders the report for people.
func (r report) text() string {
	paragraphs := []string{r.headline()}
	if len(r.Shards) > 0 {
		paragraphs = append(paragraphs, table(r.serverRows()))
	}
	if len(r.Sentinels) > 0 {
		rows := [][]string{{"SENTINEL", "GROUP", "STATE", "NODE"}}
		for _, m := range r.Sentinels {
			rows = append(rows, []string{m.Pod, m.Group, m.State, m.Node})
		}
		paragraphs = append(paragraphs, table(rows))
	}
	if len(r.Notes) > 0 {
		paragraphs = append(paragraphs, strings.Join(r.Notes, "\n"))
	}
	return strings.Join(paragraphs, "\n\n")
}

func (r report) headline() string {
	state := "not Ready"
	if r.Ready {
		state = "Ready"
	}
	lines := []string{fmt.Sprintf("%s %s/%s is %s", r.Kind, r.Namespace, r.Name, state)}
	for _, c := range r.Conditions {
		lines = append(lines, fmt.Sprintf("%s (%s): %s", c.Type, c.Reason, withoutRunbook(c)))
	}
	if r.Runbook != "" {
		lines = append(lines, "Runbook: "+r.Runbook)
	}
	if r.Reshard != nil {
		lines = append(lines, fmt.Sprintf("Reshard: %d of %d slots moved", r.Reshard.SlotsMoved, r.Reshard.SlotsMoved+r.Reshard.SlotsLeft))
	}
	if source := r.ReplicaOf; source != nil && source.LinkUp {
		lines = append(lines, "Import: linked to the outside server, lag "+cmp.Or(size(source.LagBytes), "unknown"))
	} else if source != nil {
		lines = append(lines, "Import: not linked to the outside server")
	}
	if source := r.ReplicaOf; source != nil && source.DemotionToken != "" {
		lines = append(lines, "Demotion token: "+source.DemotionToken)
	}
	if r.Durability != nil {
		lines = append(lines, "Durability: "+r.Durability.String())
	}
	if r.Backups != nil {
		lines = append(lines, r.Backups.lines()...)
	}
	return strings.Join(lines, "\n")
}

func (r report) serverRows() [][]string {
	var rows [][]string
	add := func(shard, slots string, cells ...string) {
		if r.Kind == v1beta2.KindRedisCluster {
			cells = append(append([]string{shard}, cells...), slots)
		}
		rows = append(rows, cells)
	}
	add("SHARD", "SLOTS", "POD", "ROLE", "STATE", "NODE", "KEYS", "LAG", "MEMORY", "DISK", "CLIENTS", "ENGINE")
	for _, s := range r.Shards {
		slots := s.Slots
		for _, m := range s.Members {
			var keys string
			if m.Keys != nil {
				keys = humanize.Comma(*m.Keys)
			}
			add(s.Name, slots, m.Pod, m.Role, m.State, m.Node, keys, size(m.LagBytes), m.Memory.text(bytesText), m.Disk.text(bytesText),
				m.Clients.text(humanize.Comma), m.Engine)
			slots = ""
		}
	}
	return rows
}

func size(bytes *int64) string {
	if bytes == nil {
		return ""
	}
	return bytesText(*bytes)
}

func bytesText(bytes int64) string { return humanize.IBytes(uint64(bytes)) }

// text accepts nil.
func (g *gauge) text(format func(int64) string) string {
	switch {
	case g == nil:
		return ""
	case g.Limit == 0:
		return format(g.Used)
	default:
		return format(g.Used) + "/" + format(g.Limit)
	}
}

func table(rows [][]string) string {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 3, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = cmp.Or(row[i], "-")
		}
		_, _ = fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush()
	return strings.TrimSuffix(text.String(), "\n")
}
