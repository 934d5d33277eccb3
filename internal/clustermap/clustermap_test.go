package clustermap

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// someSlots draws from both ends, so that sets touch and overlap.
var someSlots = rapid.SliceOf(rapid.OneOf(rapid.IntRange(0, 24), rapid.IntRange(SlotCount-8, SlotCount-1)))

func distinct(numbers []int) []int { return slices.Compact(slices.Sorted(slices.Values(numbers))) }

func expectSlots(t *rapid.T, what string, got Slots, want []int) {
	if !slices.Equal(slices.Collect(got.Each()), distinct(want)) || got.Count() != len(distinct(want)) {
		t.Fatalf("%s is %s, want %v", what, got, distinct(want))
	}
	for i, r := range got {
		if r.First > r.Last || i > 0 && r.First <= got[i-1].Last+1 {
			t.Fatalf("%s has ranges that are empty, touch or are out of order: %v", what, []Range(got))
		}
	}
}

func TestSlotsBehaveAsASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		left, right := distinct(someSlots.Draw(t, "left")), someSlots.Draw(t, "right")
		a, b := SlotsOf(left...), SlotsOf(right...)
		only := slices.DeleteFunc(slices.Clone(left), func(slot int) bool { return slices.Contains(right, slot) })
		both := slices.DeleteFunc(slices.Clone(left), func(slot int) bool { return !slices.Contains(right, slot) })
		count := rapid.IntRange(-1, len(left)+1).Draw(t, "count")
		taken := max(0, min(count, len(left)))

		expectSlots(t, "Union", a.Union(b), slices.Concat(left, right))
		expectSlots(t, "Without", a.Without(b), only)
		expectSlots(t, "Common", a.Common(b), both)
		expectSlots(t, "Head", a.Head(count), left[:taken])
		expectSlots(t, "Tail", a.Tail(count), left[len(left)-taken:])
		expectSlots(t, "the left operand", a, left)
		expectSlots(t, "the right operand", b, right)
		if a.Within(b) != (len(only) == 0) || a.Overlaps(b) != (len(both) > 0) {
			t.Fatalf("Within is %t and Overlaps %t", a.Within(b), a.Overlaps(b))
		}
		for _, slot := range right {
			if a.Has(slot) != slices.Contains(left, slot) {
				t.Fatalf("Has(%d) is %t", slot, a.Has(slot))
			}
		}
		parsed, err := ParseSlots(a.String())
		if err != nil {
			t.Fatal(err)
		}
		expectSlots(t, "the parsed text", parsed, left)
	})
}

func TestParseSlotsNamesWhatIsNoRange(t *testing.T) {
	for _, word := range []string{"x", "-1", "5-4", "16384", "1-2-3"} {
		if _, err := ParseSlots("0 " + word); err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("%s: got error %v", word, err)
		}
	}
}

func drawView(t *rapid.T) View {
	view := View{}
	for i := range rapid.IntRange(1, 5).Draw(t, "nodes") {
		n := Node{
			ID: fmt.Sprint("id", i), Host: rapid.SampledFrom([]string{"", "10.0.0.1", "fd00::1"}).Draw(t, "host"),
			BusPort: rapid.IntRange(0, 65535).Draw(t, "port"), Epoch: rapid.Int64Range(0, 99).Draw(t, "epoch"),
			PrimaryID: rapid.SampledFrom([]string{"", "id0"}).Draw(t, "primary"), Slots: SlotsOf(someSlots.Draw(t, "slots")...),
			Failing: rapid.Bool().Draw(t, "failing"), Connected: rapid.Bool().Draw(t, "connected"),
		}
		if rapid.Bool().Draw(t, "open") {
			n.Migrating, n.Importing = map[int]string{7: "id1"}, map[int]string{8: "id2"}
		}
		view[n.ID] = n
	}
	return view
}

func line(n Node, viewer, extras string) string {
	flags, primary, link := "master", "-", "disconnected"
	if n.PrimaryID != "" {
		flags, primary = "slave", n.PrimaryID
	}
	if n.ID == viewer {
		flags = "myself," + flags
	}
	if n.Failing {
		flags += ",fail?"
	}
	if n.Connected {
		link = "connected"
	}
	text := fmt.Sprintf("%s %s:6379@%d%s %s %s 0 0 %d %s %s", n.ID, n.Host, n.BusPort, extras, flags, primary, n.Epoch, link, n.Slots)
	if n.HasOpenSlots() {
		text += " [7->-id1] [8-<-id2]"
	}
	return text + "\n"
}

func TestParseReadsWhatServersWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := drawView(t)
		ids := rapid.Permutation(slices.Sorted(maps.Keys(want))).Draw(t, "order")
		extras := rapid.SampledFrom([]string{"", ",name", ",,tls-port=0,shard-id=abc"}).Draw(t, "extras")
		text := "met 10.0.0.9:6379@16379 handshake - 0 0 0 disconnected\nvars currentEpoch 3 lastVoteEpoch 0\n"
		for _, id := range ids {
			text += line(want[id], ids[0], extras)
		}
		self, view, err := Parse(text)
		if err != nil || !reflect.DeepEqual(view, want) || !reflect.DeepEqual(self, want[ids[0]]) {
			t.Fatalf("got %+v in %+v, %v", self, view, err)
		}
		// A file that was cut short may be refused, but names no node that the whole one lacks.
		_, cut, _ := Parse(text[:rapid.IntRange(0, len(text)).Draw(t, "length")])
		for id := range cut {
			if want[id].ID == "" {
				t.Fatalf("the cut file names %s", id)
			}
		}
	})
}

func TestDigestTellsApartViewsThatDisagree(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		view := drawView(t)
		for what, edit := range map[string]func(*Node) (shared bool){
			"host":    func(n *Node) bool { n.Host += "1"; return true },
			"primary": func(n *Node) bool { n.PrimaryID += "1"; return true },
			"slots":   func(n *Node) bool { n.Slots = n.Slots.Union(SlotsOf(100)); return true },
			"failing": func(n *Node) bool { n.Failing = !n.Failing; return true },
			"epoch":   func(n *Node) bool { n.Epoch++; return len(n.Slots) > 0 },
			"markers": func(n *Node) bool { n.Migrating = map[int]string{1: "id1"}; return false },
		} {
			other, n := maps.Clone(view), view["id0"]
			shared := edit(&n)
			if other["id0"] = n; (other.Digest() != view.Digest()) != shared {
				t.Fatalf("a change of %s should change the digest: %t", what, shared)
			}
		}
	})
}
