package history

import (
	"reflect"
	"slices"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

var (
	a = Era{ID: "a", Writer: "pod-0"}
	b = Era{ID: "b", Writer: "pod-1", Start: 100, ParentEnd: 100}
	// c began after a reload, which counts anew.
	c = Era{ID: "c", Writer: "pod-1", Start: 0, ParentEnd: 250}
)

func TestDescendsFrom(t *testing.T) {
	for name, x := range map[string]struct {
		later, earlier Lineage
		want           bool
	}{
		"a child":                {Lineage{a, b}, Lineage{a}, true},
		"a grandchild":           {Lineage{a, b, c}, Lineage{a}, true},
		"of a shortened lineage": {Lineage{a, b, c}, Lineage{b}, true},
		"itself":                 {Lineage{a, b}, Lineage{a, b}, false},
		"a parent":               {Lineage{a}, Lineage{a, b}, false},
		"a sibling":              {Lineage{a, b}, Lineage{a, c}, false},
		"of nothing":             {Lineage{a}, nil, false},
		"nothing":                {nil, Lineage{a}, false},
	} {
		if got := x.later.DescendsFrom(x.earlier); got != x.want {
			t.Errorf("%s: got %t, want %t", name, got, x.want)
		}
	}
}

func TestUntil(t *testing.T) {
	for id, want := range map[string]Lineage{"a": {a}, "b": {a, b}, "c": {a, b, c}, "other": nil} {
		if got := (Lineage{a, b, c}).Until(id); !slices.Equal(got, want) {
			t.Errorf("until %s: got %v, want %v", id, got, want)
		}
	}
}

func TestPredecessorSkipsTheWritersOwnEras(t *testing.T) {
	for want, lineage := range map[string]Lineage{"pod-0": {a, b, c}, "": {b, c}} {
		if got := lineage.Predecessor(); got != want {
			t.Errorf("%v: got %q, want %q", lineage, got, want)
		}
	}
}

func TestExtendIsBoundedAndSharesNothing(t *testing.T) {
	var lineage Lineage
	for i := range 2 * maxEras {
		era := Era{ID: strconv.Itoa(i)}
		next, sibling := lineage.Extend(era), lineage.Extend(a)
		if next.Head() != era || sibling.Head() != a || len(next) != min(i+1, maxEras) || i > 0 && !next.DescendsFrom(lineage) {
			t.Fatalf("extending %v gave %v and %v", lineage, next, sibling)
		}
		lineage = next
	}
}

func TestBlank(t *testing.T) {
	if !(Copy{}).Blank() || (Copy{Keys: 1}).Blank() || (Copy{Lineage: Lineage{a}}).Blank() {
		t.Error("only a copy with neither keys nor a history is blank")
	}
}

func TestRewind(t *testing.T) {
	whole := Copy{Lineage: Lineage{a, b, c}, Offset: 40, Complete: true}
	for n, want := range map[int64]Copy{
		0:    {Lineage: Lineage{a, b, c}, Offset: 40},
		40:   {Lineage: Lineage{a, b, c}, Offset: 0},
		41:   {Lineage: Lineage{a, b}, Offset: 249},
		191:  {Lineage: Lineage{a}, Offset: 99},
		9999: {Lineage: Lineage{a}, Offset: 0},
	} {
		if got := whole.Rewind(n); !reflect.DeepEqual(got, want) {
			t.Errorf("by %d: got %+v, want %+v", n, got, want)
		}
	}
}

func TestRewindsAddUp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		bytes := rapid.Int64Range(0, 100)
		var held Copy
		for i := range rapid.IntRange(1, 5).Draw(t, "eras") {
			start := rapid.SampledFrom([]int64{0, held.Offset}).Draw(t, "start")
			held.Lineage = held.Lineage.Extend(Era{ID: strconv.Itoa(i), Start: start, ParentEnd: held.Offset})
			held.Offset = start + bytes.Draw(t, "written")
		}
		m, n := bytes.Draw(t, "m"), bytes.Draw(t, "n")
		if twice, once := held.Rewind(m).Rewind(n), held.Rewind(m+n); !reflect.DeepEqual(twice, once) {
			t.Fatalf("got %+v in two steps and %+v in one", twice, once)
		}
	})
}
