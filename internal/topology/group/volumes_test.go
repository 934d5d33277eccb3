package group

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis-operator/redis-operator/internal/topology"
)

func TestVolumesAreReplacedOneByOne(t *testing.T) {
	old := func(who string) change { return each(who, func(m *topology.Member) { m.VolumeOutdated = true }) }
	rewriting := func(who string) change { return each(who, func(m *topology.Member) { m.Rewriting = true }) }
	replace := func(name string) string { return fmt.Sprint(topology.ReplaceVolume, " ", name) }
	for name, tc := range map[string]struct {
		size    int
		changes []change
		want    string
	}{
		"the last replica goes first":         {3, []change{old("012")}, replace("2")},
		"then the next":                       {3, []change{old("01")}, replace("1")},
		"the primary hands over first":        {3, []change{old("0")}, fmt.Sprint(topology.HandOver, " 0")},
		"not while a pod is missing":          {3, []change{old("01"), gone("2")}, ""},
		"not while a replica is out of sync":  {3, []change{old("01"), each("2", func(m *topology.Member) { m.LinkUp = false })}, ""},
		"not before the new volume is filled": {3, []change{old("01"), rewriting("2")}, ""},
		"an old volume need not be filled":    {3, []change{old("012"), rewriting("2")}, replace("2")},
		"a new volume that does not mount":    {3, []change{stuck("1"), each("1", func(m *topology.Member) { m.MayHoldData = true }), old("012")}, replace("1")},
		"not one that may only be away":       {3, []change{goneWithVolume("1"), old("012")}, ""},
		"never the only copy":                 {1, []change{old("0")}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, action := range Decide(changed(tc.size, tc.changes)).Actions {
				if action.Verb == topology.ReplaceVolume || action.Verb == topology.HandOver {
					got = append(got, fmt.Sprint(action.Verb, " ", action.On))
				}
			}
			if strings.Join(got, ", ") != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}
