// Package history describes where a copy of a dataset came from, so that two copies can be ranked.
//
// Redis gives a dataset a new replication ID at each promotion, remembers only the last two, and forgets both on a
// restart. Offsets compare only within one ID. A Lineage is the longer memory that Redis lacks.
package history

import "slices"

// maxEras bounds a lineage. A copy more promotions behind than this reads as unrelated, which stalls and loses nothing.
const maxEras = 48

// Era is the time during which one primary wrote under one replication ID.
type Era struct {
	ID string `json:"id"`
	// Writer is the pod that was primary. It is empty until a replica has learnt it.
	Writer string `json:"writer,omitempty"`
	// Start is the era's first offset. ParentEnd is the same point in the previous era's offsets; the two differ
	// after a reload, which starts counting anew.
	Start     int64 `json:"start,omitempty"`
	ParentEnd int64 `json:"parentEnd,omitempty"`
}

// Lineage lists the eras of a dataset, oldest first.
type Lineage []Era

// Head returns the latest era, or the zero Era if there is none.
func (l Lineage) Head() Era {
	if len(l) == 0 {
		return Era{}
	}
	return l[len(l)-1]
}

// Contains reports whether the dataset went through the era with this ID.
func (l Lineage) Contains(id string) bool { return l.index(id) >= 0 }

// Until returns the lineage up to and including the era with this ID, or nil if there is no such era.
func (l Lineage) Until(id string) Lineage {
	if !l.Contains(id) {
		return nil
	}
	return slices.Clone(l[:l.index(id)+1])
}

// Extend returns a new lineage with era as its head.
func (l Lineage) Extend(era Era) Lineage {
	return append(slices.Clone(l[max(0, len(l)+1-maxEras):]), era)
}

// DescendsFrom reports whether l went through other's latest era and has moved on since.
func (l Lineage) DescendsFrom(other Lineage) bool {
	id := other.Head().ID
	return l.Contains(id) && l.Head().ID != id
}

// Predecessor returns the pod that was primary before the present writer.
func (l Lineage) Predecessor() string {
	for _, era := range slices.Backward(l) {
		if era.Writer != l.Head().Writer {
			return era.Writer
		}
	}
	return ""
}

func (l Lineage) index(id string) int {
	return slices.IndexFunc(l, func(era Era) bool { return era.ID == id })
}

// Copy is one server's copy of the dataset.
type Copy struct {
	Lineage Lineage `json:"lineage,omitempty"`
	// Offset is how far the copy got in its latest era. For a reloaded copy it is a lower bound.
	Offset int64 `json:"offset,omitempty"`
	Keys   int64 `json:"keys,omitempty"`
	// Live means the copy has been in memory ever since it was a primary or a synced replica.
	Live bool `json:"live,omitempty"`
	// Complete means this server wrote the latest era and has lost none of it, whatever Offset says.
	Complete bool `json:"complete,omitempty"`
}

// Blank reports whether there is neither data nor a history that explains its absence.
func (c Copy) Blank() bool { return c.Keys == 0 && len(c.Lineage) == 0 }

// Rewind returns the copy as it was before the last n bytes of its replication stream.
func (c Copy) Rewind(n int64) Copy {
	c.Complete = false
	for len(c.Lineage) > 1 && n > c.Offset-c.Lineage.Head().Start {
		head := c.Lineage.Head()
		n -= max(0, c.Offset-head.Start)
		c.Offset, c.Lineage = head.ParentEnd, c.Lineage[:len(c.Lineage)-1]
	}
	c.Offset = max(0, c.Offset-n)
	return c
}
