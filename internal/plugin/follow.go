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

func addTimeoutFlag(command *cobra.Command, limit *time.Duration, fallback time.Duration) {
	command.Flags().DurationVar(limit, "timeout", fallback, "How long to wait; 0 for no limit. The operator carries on afterwards")
}

// request sets an annotation, unless it would lie there and take effect at some surprising time.
func (p *plugin) request(ctx context.Context, in instance, annotation, value string) error {
	if err := in.halt(); err != nil {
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

// progress is one look at work under way.
type progress struct {
	done bool
	text string
}

// follow looks until the work is done, and prints each change.
func (p *plugin) follow(ctx context.Context, limit time.Duration, look func(context.Context) (progress, error)) error {
	if limit > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, limit)
		defer cancel()
	}
	start, last := time.Now(), ""
	err := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		now, err := look(ctx)
		if err != nil && (ctx.Err() != nil || !transient(err)) {
			return false, err
		} else if err != nil {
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
		return fmt.Errorf("%w after %s. The request stands", errTimedOut, limit)
	case ctx.Err() != nil:
		return errors.New("interrupted. The request stands")
	default:
		return err
	}
}

// transient reports whether the API server is merely away or busy, which a long wait has to outlast.
func transient(err error) bool {
	_, unreachable := errors.AsType[*url.Error](err)
	return unreachable || apierrors.IsInternalError(err) || apierrors.IsServiceUnavailable(err) ||
		apierrors.IsTooManyRequests(err) || apierrors.IsTimeout(err) || apierrors.IsServerTimeout(err)
}

// conclude prints the outcome of work on an instance.
func (p *plugin) conclude(ctx context.Context, in instance, outcome string) error {
	if p.output == formatJSON {
		return p.printJSON(p.report(ctx, in))
	}
	return p.print(outcome)
}
