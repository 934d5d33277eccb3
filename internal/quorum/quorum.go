// Package quorum has the arithmetic of synchronous durability. A write is acknowledged once a majority of a Set has it, and
// a promotion looks at enough of that Set to meet every such majority.
package quorum

import "slices"

// Set names the pods whose copies count, in order of ordinal.
type Set []string

// Majority returns how many of the pods must have a write.
func (s Set) Majority() int { return len(s)/2 + 1 }

// HasMajorityIn reports whether the holders include a majority of the set.
func (s Set) HasMajorityIn(holders []string) bool { return s.count(holders) >= s.Majority() }

// IsCoveredBy reports whether every majority includes one of these pods.
func (s Set) IsCoveredBy(pods []string) bool { return len(s)-s.count(pods) < s.Majority() }

func (s Set) count(names []string) (count int) {
	for _, member := range s {
		if slices.Contains(names, member) {
			count++
		}
	}
	return count
}

// Rule says who must have a write: a majority of Current, and also one of Next. Either may be empty.
//
// Promotions go by Current alone. Next takes its place once every agent has the rule, and a barrier has passed under it.
type Rule struct {
	Current Set `json:"current,omitempty"`
	Next    Set `json:"next,omitempty"`
}

// IsZero reports whether the rule asks for nothing.
func (r Rule) IsZero() bool { return len(r.Current) == 0 && len(r.Next) == 0 }

// Equal reports whether two rules name the same pods.
func (r Rule) Equal(other Rule) bool {
	return slices.Equal(r.Current, other.Current) && slices.Equal(r.Next, other.Next)
}

// IsMetBy reports whether a write that the holders have may be acknowledged.
func (r Rule) IsMetBy(holders []string) bool {
	lacksMajority := func(s Set) bool { return len(s) > 0 && !s.HasMajorityIn(holders) }
	return !lacksMajority(r.Current) && !lacksMajority(r.Next)
}

// MinReplicas returns how many replicas it takes at least, beside the primary.
func (r Rule) MinReplicas() int { return max(r.Current.Majority(), r.Next.Majority()) - 1 }
