package quorum

import (
	"strings"
	"testing"
)

// subsets returns every subset of the names.
func subsets(names []string) [][]string {
	all := [][]string{nil}
	for _, name := range names {
		for _, subset := range all {
			all = append(all, append([]string{name}, subset...))
		}
	}
	return all
}

func TestWitnessesCoverASetExactlyIfTheyMeetEveryMajority(t *testing.T) {
	pods := []string{"a", "b", "c", "d", "e", "f"}
	for size := 1; size < len(pods); size++ {
		set := Set(pods[:size])
		for _, witnesses := range subsets(pods) {
			meetsAll := true
			for _, holders := range subsets(set) {
				meetsAll = meetsAll && (!set.HasMajorityIn(holders) || Set(holders).count(witnesses) > 0)
			}
			if set.IsCoveredBy(witnesses) != meetsAll {
				t.Errorf("%v meet every majority of %v: %t", witnesses, set, meetsAll)
			}
		}
	}
}

func TestAChangingRuleNeedsBothMajorities(t *testing.T) {
	rule := Rule{Current: Set{"a", "b", "c"}, Next: Set{"a", "b", "c", "d", "e"}}
	for holders, want := range map[string]bool{"a b": false, "a d e": false, "a b d": true, "a b b": false, "a b stranger": false} {
		if rule.IsMetBy(strings.Fields(holders)) != want {
			t.Errorf("%s suffice: %t", holders, !want)
		}
	}
}
