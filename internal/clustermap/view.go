// Package clustermap describes what a Cluster node believes: which nodes exist, and who owns which slots.
package clustermap

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Node is one line of CLUSTER NODES.
type Node struct {
	ID string `json:"id"`
	// Host and BusPort say where other nodes reach it. The client port is left out, because what a server reports
	// depends on whether it is asked over TLS.
	Host    string `json:"host,omitempty"`
	BusPort int    `json:"busPort,omitempty"`
	// PrimaryID is empty for a primary.
	PrimaryID string `json:"primaryID,omitempty"`
	Epoch     int64  `json:"epoch,omitempty"`
	Slots     Slots  `json:"slots,omitempty"`
	// Migrating and Importing give the ID of the other side of each open slot. A node shows only its own.
	Migrating map[int]string `json:"migrating,omitempty"`
	Importing map[int]string `json:"importing,omitempty"`

	// Failing means the viewer has had no answer for the node timeout, or has been told so.
	Failing   bool `json:"-"`
	Connected bool `json:"-"`
}

// IsPrimary reports whether the node replicates no other.
func (n Node) IsPrimary() bool { return n.ID != "" && n.PrimaryID == "" }

// HasOpenSlots reports whether a key migration is under way, or was cut short.
func (n Node) HasOpenSlots() bool { return len(n.Migrating)+len(n.Importing) > 0 }

// View holds the nodes that one node knows, itself included, by ID.
type View map[string]Node

// Parse reads CLUSTER NODES or a nodes.conf file. It returns the line marked "myself", and all lines. Nodes in a
// handshake have no lasting ID, and are left out.
func Parse(text string) (self Node, view View, err error) {
	view = View{}
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) == 0 || words[0] == "vars" {
			continue
		}
		if len(words) < 8 {
			return Node{}, nil, fmt.Errorf("a line of the node table has %d fields, not 8 or more", len(words))
		}
		node, err := parseNode(words)
		if err != nil {
			return Node{}, nil, fmt.Errorf("node %s: %w", words[0], err)
		}
		flags := strings.Split(words[2], ",")
		node.Failing = slices.Contains(flags, "fail") || slices.Contains(flags, "fail?")
		if slices.Contains(flags, "myself") {
			self = node
		}
		if !slices.Contains(flags, "handshake") {
			view[node.ID] = node
		}
	}
	return self, view, nil
}

// parseNode reads the fields of one line:
//
//	id host:port@busport[,hostname] flags primary ping-sent pong-received epoch link-state slots...
func parseNode(words []string) (node Node, err error) {
	node = Node{ID: words[0], PrimaryID: strings.TrimPrefix(words[3], "-"), Connected: words[7] == "connected"}
	endpoint, _, _ := strings.Cut(words[1], ",")
	address, busPort, _ := strings.Cut(endpoint, "@")
	node.Host = address[:max(0, strings.LastIndexByte(address, ':'))] // An IPv6 address has no brackets here.
	node.BusPort, _ = strconv.Atoi(busPort)
	node.Epoch, _ = strconv.ParseInt(words[6], 10, 64)
	var owned []string
	for _, word := range words[8:] {
		marker := strings.Trim(word, "[]") // An open slot shows as [slot->-target] or [slot-<-source].
		if slot, peer, ok := strings.Cut(marker, "->-"); ok {
			node.Migrating = withMarker(node.Migrating, slot, peer)
		} else if slot, peer, ok := strings.Cut(marker, "-<-"); ok {
			node.Importing = withMarker(node.Importing, slot, peer)
		} else {
			owned = append(owned, word)
		}
	}
	node.Slots, err = ParseSlots(strings.Join(owned, " "))
	return node, err
}

func withMarker(markers map[int]string, slot, peer string) map[int]string {
	if markers == nil {
		markers = map[int]string{}
	}
	number, _ := strconv.Atoi(slot)
	markers[number] = peer
	return markers
}

// deadAddress is one at which no node listens, in the form of a node table.
const deadAddress = "127.0.0.1:2@2"

// GiveAddress returns a nodes.conf in which the node with this ID has an address, if only a dead one. A server drops the
// address of a node when another one answers there.
func GiveAddress(text, id string) string {
	var repaired strings.Builder
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		if len(words) > 2 && words[0] == id {
			flags := strings.Split(words[2], ",")
			if i := slices.Index(flags, "noaddr"); i >= 0 {
				address, _, _ := strings.Cut(words[1], ",")
				words[1] = deadAddress + strings.TrimPrefix(words[1], address)
				words[2] = cmp.Or(strings.Join(slices.Delete(flags, i, i+1), ","), "noflags")
				line = strings.Join(words, " ") + "\n"
			}
		}
		repaired.WriteString(line)
	}
	return repaired.String()
}

// Digest returns a hash that is the same for all nodes that agree on the Cluster, so that the view need be fetched from
// only one of them. It leaves out the markers of open slots, and the epochs of nodes that have no slots.
func (v View) Digest() string {
	hash := sha256.New()
	for _, id := range slices.Sorted(maps.Keys(v)) {
		n := v[id]
		fmt.Fprintln(hash, id, n.Host, n.BusPort, n.PrimaryID, n.Slots, n.Failing, n.Connected)
		if len(n.Slots) > 0 {
			fmt.Fprintln(hash, n.Epoch)
		}
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// Covered returns the slots that have an owner.
func (v View) Covered() Slots {
	var ranges Slots
	for _, node := range v {
		ranges = append(ranges, node.Slots...)
	}
	return normalize(ranges)
}

// HasReplicaOf reports whether some node replicates the one with this ID.
func (v View) HasReplicaOf(id string) bool {
	for _, node := range v {
		if node.PrimaryID == id {
			return true
		}
	}
	return false
}

// MayHaveCopyOf reports whether another node may hold the data of the one with this ID: it replicates that node, or is
// in no other shard. The second case matters just after a failover, when the view still lists the replicas under the old
// primary, which has no slots any more.
func (v View) MayHaveCopyOf(id string) bool {
	for _, node := range v {
		if node.ID == id || len(node.Slots) > 0 {
			continue
		}
		inOtherShard := node.PrimaryID != id && len(v[node.PrimaryID].Slots) > 0
		if !inOtherShard {
			return true
		}
	}
	return false
}

// InitialNodesConf returns the nodes.conf of a node that owns these slots and has met nobody.
func InitialNodesConf(id string, epoch int, slots Slots) string {
	return fmt.Sprintf("%s :0@0 myself,master - 0 0 %d connected %s\nvars currentEpoch %[2]d lastVoteEpoch 0\n", id, epoch, slots)
}
