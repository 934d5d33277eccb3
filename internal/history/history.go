// Package history describes where a copy of a dataset came from, so that two copies can be ranked.
//
// Redis gives a dataset a new replication ID at each promotion, remembers only the last two, and forgets both on a
// restart. Offsets compare only within one ID. So the agent keeps the whole list of IDs, as PostgreSQL keeps a
// timeline history.
package history

import "slices"

// maxTimelines bounds the length of a history. A copy that is more promotions behind than this reads as unrelated. The group
// then stalls until a person decides, and no data is lost.
const maxTimelines = 48

// Timeline is the span in which one primary wrote under one replication ID.
type Timeline struct {
	ID string `json:"id"`
	// Writer is the pod that was primary. It is empty until a replica has learnt it.
	Writer string `json:"writer,omitempty"`
	// Start is the timeline's first offset. ParentEnd is the same point in the offsets of the timeline before. The two
	// differ if the server loaded its data from disk in between, because it then counts from zero.
	Start     int64 `json:"start,omitempty"`
	ParentEnd int64 `json:"parentEnd,omitempty"`
}

// Timelines lists the timelines of a dataset, oldest first.
type Timelines []Timeline

// Head returns the latest timeline, or the zero value if there is none.
func (l Timelines) Head() Timeline {
	if len(l) == 0 {
		return Timeline{}
	}
	return l[len(l)-1]
}

// IsFull reports whether the history has its greatest length, so that its first timeline may have been dropped.
func (l Timelines) IsFull() bool { return len(l) >= maxTimelines }

// Contains reports whether the dataset went through the timeline with this ID.
func (l Timelines) Contains(id string) bool { return l.index(id) >= 0 }

// Until returns the history up to and including the timeline with this ID, or nil if there is no such timeline.
func (l Timelines) Until(id string) Timelines {
	if !l.Contains(id) {
		return nil
	}
	return slices.Clone(l[:l.index(id)+1])
}

// Extend returns a new history that ends with the timeline. If the history is full, its oldest timeline is dropped.
func (l Timelines) Extend(timeline Timeline) Timelines {
	return append(slices.Clone(l[max(0, len(l)+1-maxTimelines):]), timeline)
}

// DescendsFrom reports whether l went through other's latest timeline, and has begun a later one since.
func (l Timelines) DescendsFrom(other Timelines) bool {
	id := other.Head().ID
	return l.Contains(id) && l.Head().ID != id
}

// Predecessor returns the pod that was primary before the writer of the latest timeline, or "" if none is known.
func (l Timelines) Predecessor() string {
	for _, timeline := range slices.Backward(l) {
		if timeline.Writer != l.Head().Writer {
			return timeline.Writer
		}
	}
	return ""
}

func (l Timelines) index(id string) int {
	return slices.IndexFunc(l, func(timeline Timeline) bool { return timeline.ID == id })
}

// Copy is one server's copy of the dataset.
type Copy struct {
	Timelines Timelines `json:"lineage,omitempty"`
	// Offset is how far the copy got in its latest timeline. For a copy that was loaded from disk it is a lower
	// bound, because the history file is written less often than the data.
	Offset int64 `json:"offset,omitempty"`
	Keys   int64 `json:"keys,omitempty"`
	// InMemorySinceSync means that the server has not restarted since it was a primary or a synced replica, so Offset is exact.
	InMemorySinceSync bool `json:"live,omitempty"`
	// Authoritative means that this server wrote the latest timeline and has lost none of it. No replica can then have more,
	// whatever Offset says.
	Authoritative bool `json:"complete,omitempty"`

	// Origin is the ID of the dataset's first timeline. It is set only once that has been dropped from a full history.
	Origin string `json:"origin,omitempty"`
	// Idle is how many of the bytes before Offset are known to hold no write, but only pings and published messages.
	Idle int64 `json:"idle,omitempty"`
	// ReloadedFromDisk means that the server has restarted, and that its files hold about Unrecorded bytes of writes after
	// Offset.
	ReloadedFromDisk bool  `json:"measured,omitempty"`
	Unrecorded       int64 `json:"unrecorded,omitempty"`
	// SavedInFull means that the server has restarted, and has lost nothing by that, because it stopped cleanly each time.
	SavedInFull bool `json:"savedInFull,omitempty"`
}

// IsEmpty reports whether the copy has neither keys nor a history. A dataset whose keys were all deleted still has a
// history, and ranks like any other.
func (c Copy) IsEmpty() bool { return c.Keys == 0 && len(c.Timelines) == 0 }

// Rewind returns the copy as it was before the last n bytes of its replication stream.
func (c Copy) Rewind(n int64) Copy {
	c.Authoritative, c.SavedInFull = false, false
	c.Idle = 0
	// Drop the timelines that lie wholly within those bytes.
	for len(c.Timelines) > 1 && n > c.Offset-c.Timelines.Head().Start {
		head := c.Timelines.Head()
		n -= max(0, c.Offset-head.Start)
		c.Offset = head.ParentEnd
		c.Timelines = c.Timelines[:len(c.Timelines)-1]
	}
	c.Offset = max(0, c.Offset-n)
	return c
}
