package agent

import (
	"context"
	"errors"
	"time"
)

// These end one run of the server, or the wait before one. They do not end the agent.
var (
	errStartAgain = errors.New("starting the server again")
	errReleased   = errors.New("released")
)

// interrupts carries a request to end the current run of the server, or the wait before one, to the loop in Run. The
// request is errStartAgain, errReleased, errRestoring or a setAsideError.
type interrupts chan error

func newInterrupts() interrupts { return make(interrupts, 1) }

// send never blocks. If a request is already pending, the new one is dropped.
func (i interrupts) send(reason error) {
	select {
	case i <- reason:
	default:
	}
}

// clear drops the pending request, if there is one.
func (i interrupts) clear() {
	select {
	case <-i:
	default:
	}
}

// waitUntil returns nil once done reports true. If a request arrives or ctx ends before that, it returns the reason.
func (i interrupts) waitUntil(ctx context.Context, done func() bool) error {
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case reason := <-i:
			return reason
		case <-time.After(settingsPollInterval):
			if done() {
				return nil
			}
		}
	}
}
