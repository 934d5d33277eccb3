package plugin

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const pollInterval = 500 * time.Millisecond

func addTimeoutFlag(command *cobra.Command, timeout *time.Duration, fallback time.Duration) {
	command.Flags().DurationVar(timeout, "timeout", fallback, "How long to wait; 0 for no limit. The operator carries on afterwards")
}

// request sets an annotation that asks the operator for something. It refuses if the instance is paused or stalled,
// because the annotation would stay and take effect at some surprising time.
func (p *plugin) request(ctx context.Context, in instance, annotation, value string) error {
	if err := in.blocked(); err != nil {
		return fmt.Errorf("%w\nNothing was requested", err)
	}
	var patch struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata"`
	}
	patch.Metadata.Annotations = map[string]string{annotation: value}
	body, err := json.Marshal(patch)
	if err != nil {
		return err
	}
	return p.client.Patch(ctx, in.DeepCopyObject().(client.Object), client.RawPatch(types.MergePatchType, body))
}

// progress is the result of one poll of work under way.
type progress struct {
	done bool
	text string
}

// follow polls until the work is done, and prints each change.
func (p *plugin) follow(ctx context.Context, timeout time.Duration, poll func(context.Context) (progress, error)) error {
	ctx, cancel := withOptionalTimeout(ctx, timeout)
	defer cancel()
	start, last := time.Now(), ""
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		now, err := poll(ctx)
		if err != nil {
			if ctx.Err() != nil || !isTransient(err) {
				return false, err
			}
			now = progress{text: "Trying again: " + err.Error()}
		}
		if !now.done && now.text != last {
			p.say("%6s  %s", time.Since(start).Round(time.Second), now.text)
			last = now.text
		}
		return now.done, nil
	})
	switch {
	case err == nil:
		return nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return fmt.Errorf("%w after %s. The request stands", errTimedOut, timeout)
	case ctx.Err() != nil:
		return errors.New("interrupted. The request stands")
	default:
		return err
	}
}

// withOptionalTimeout takes 0 for no limit.
func withOptionalTimeout(ctx context.Context, timeout time.Duration) (context.Context, context.CancelFunc) {
	if timeout > 0 {
		return context.WithTimeout(ctx, timeout)
	}
	return context.WithCancel(ctx)
}

// isTransient reports whether the API server is merely away or busy, which a long wait has to outlast.
func isTransient(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	failing := apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err)
	busy := apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
	return unreachable || failing || busy
}

// printResult prints the outcome of work on an instance.
func (p *plugin) printResult(ctx context.Context, in instance, outcome string) error {
	if p.output == formatJSON {
		return p.printJSON(p.report(ctx, in))
	}
	return p.print(outcome)
}
