package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/redis-operator/redis-operator/internal/agentapi"
	"github.com/redis-operator/redis-operator/internal/lease"
)

// beatSender carries the beats of one term. Each voter has a goroutine and a connection, so none waits for another.
type beatSender struct {
	peers  *peers
	lease  *leaseState
	holder *lease.Holder
	// due has a channel for each contact, which takes the timeout of a beat that is to be sent.
	due      map[string]chan time.Duration
	duration time.Duration
	running  sync.WaitGroup
}

func newBeatSender(peers *peers, state *leaseState, holder *lease.Holder) *beatSender {
	return &beatSender{peers: peers, lease: state, holder: holder, due: map[string]chan time.Duration{}}
}

// send requests a beat for each of the contacts, and closes the connections to all other agents. It does not wait.
func (b *beatSender) send(contacts []string, duration time.Duration) {
	b.duration = duration
	for address, due := range b.due {
		if !slices.Contains(contacts, address) {
			close(due)
			delete(b.due, address)
		}
	}
	for _, address := range contacts {
		if b.due[address] == nil {
			due := make(chan time.Duration, 1)
			b.due[address] = due
			b.running.Go(func() { b.serveContact(address, due) })
		}
		b.request(address)
	}
}

func (b *beatSender) request(address string) {
	select {
	case b.due[address] <- b.duration:
	default: // One is due already.
	}
}

// finish sends each contact a last beat, and returns when all are answered or have timed out.
func (b *beatSender) finish() {
	for address, due := range b.due {
		b.request(address)
		close(due)
	}
	b.running.Wait()
}

func (b *beatSender) serveContact(address string, due <-chan time.Duration) {
	var stream *agentapi.BeatStream
	defer func() { stream.Close() }()
	for timeout := range due {
		var err error
		if stream == nil {
			stream, err = b.dial(address, timeout)
		}
		if err == nil {
			err = b.exchange(stream, address, timeout)
		}
		// A new connection is tried at the next beat. An old one would wait out TCP's growing pauses after a partition.
		if err != nil {
			stream.Close()
			stream = nil
		}
	}
}

func (b *beatSender) dial(address string, timeout time.Duration) (*agentapi.BeatStream, error) {
	voter, err := b.peers.voterAt(address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return voter.DialBeats(ctx)
}

func (b *beatSender) exchange(stream *agentapi.BeatStream, address string, timeout time.Duration) error {
	b.lease.mutex.Lock()
	sentAt := time.Now()
	beat := b.holder.Beat(sentAt, address)
	b.lease.mutex.Unlock()

	answer, err := stream.Exchange(beat, sentAt.Add(timeout))
	if err == nil {
		b.lease.change(func(snapshot) { b.holder.Receive(time.Now(), sentAt, beat, answer) })
	}
	return err
}
