// Package heal is the loop that repairs a group or a Cluster: observe, decide, confirm, record, act, route. The operator,
// the simulations and the tests on real servers all run it, each with its own Environment. It knows nothing of
// Kubernetes, and never reads a clock: times are given to it.
package heal

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis-operator/redis-operator/internal/topology"
	"github.com/redis-operator/redis-operator/internal/topology/cluster"
	"github.com/redis-operator/redis-operator/internal/topology/group"
)

// Environment is the world that one step of the loop works on. Its methods are called in this order.
type Environment[Observation, Plan any] interface {
	// Observe asks every member how it is. It may be called twice. The methods below work on the last answers, and reach
	// only the processes that gave them.
	Observe(ctx context.Context) Observation
	// Record stores what the plan must not forget. If the plan has actions, that has to be durable when Record returns,
	// and must fail if someone else has stored anything since the step began. After an error, nothing is done.
	Record(ctx context.Context, plan Plan) error
	// Act carries out one action. An error is a Failure, unless it is ErrDeferred or made by Abort.
	Act(ctx context.Context, plan Plan, action topology.Action) error
	// Route sends clients where the plan says.
	Route(ctx context.Context, plan Plan) error
}

// The environments of the two topologies. A lone server is a group of one.
type (
	GroupEnvironment   = Environment[group.Group, group.Plan]
	ClusterEnvironment = Environment[cluster.Cluster, cluster.Plan]
)

// Result says what one step did.
type Result[Plan any] struct {
	Plan Plan
	// Executed is false if the step ended before it could act: two observations disagreed, or Record failed.
	Executed bool
	// Acted means that an action was tried, so the next step should follow soon.
	Acted    bool
	Failures []Failure
}

// Failure is an action that a server did not carry out. Most often the server has just changed, so the step goes on, and
// the next one observes anew.
type Failure struct {
	Action topology.Action
	Err    error
}

// ErrDeferred is what Act returns for an action that has to wait, and was not tried.
var ErrDeferred = errors.New("the action has to wait")

// Abort wraps an error of Act, so that the step drops its remaining actions and returns that error.
func Abort(err error) error { return abortError{err} }

type abortError struct{ error }

// Group takes one step for a replication group.
func Group(ctx context.Context, env GroupEnvironment) (Result[group.Plan], error) {
	return step(ctx, env, rules[group.Group, group.Plan]{
		decide:  group.Decide,
		actions: func(plan group.Plan) []topology.Action { return plan.Actions },
		withoutPromotion: func(plan group.Plan) group.Plan {
			plan.Primary = ""
			return plan
		},
	})
}

// Cluster takes one step for a Cluster.
func Cluster(ctx context.Context, env ClusterEnvironment) (Result[cluster.Plan], error) {
	return step(ctx, env, rules[cluster.Cluster, cluster.Plan]{
		decide:  cluster.Decide,
		actions: func(plan cluster.Plan) []topology.Action { return plan.Actions },
		// Its shards name only the primaries that were observed as such.
		withoutPromotion: func(plan cluster.Plan) cluster.Plan { return plan },
	})
}

// rules are what differs between the topologies.
type rules[Observation, Plan any] struct {
	decide  func(Observation) Plan
	actions func(Plan) []topology.Action
	// withoutPromotion returns the plan to route by if its promotion did not happen.
	withoutPromotion func(Plan) Plan
}

// confirmable is a plan that may need a second observation.
type confirmable[Plan any] interface {
	NeedsConfirmation() bool
	ConfirmedBy(earlier Plan) (Plan, bool)
}

func step[O any, P confirmable[P]](ctx context.Context, env Environment[O, P], rules rules[O, P]) (Result[P], error) {
	// Observe and decide.
	plan := rules.decide(env.Observe(ctx))

	// Confirm. Servers are not all asked at one instant, so a handover or a failover by Sentinel can look like no primary,
	// or the wrong one. A plan that changes roles therefore runs only if a second observation leads to it too.
	if plan.NeedsConfirmation() {
		var confirmed bool
		if plan, confirmed = rules.decide(env.Observe(ctx)).ConfirmedBy(plan); !confirmed {
			return Result[P]{Plan: plan}, nil
		}
	}

	// Record before acting. If the operator dies after any of the actions, the next one must know of them.
	if err := env.Record(ctx, plan); err != nil {
		return Result[P]{Plan: plan}, fmt.Errorf("recording the next step: %w", err)
	}

	// Act.
	result := Result[P]{Plan: plan, Executed: true}
	dropped, actErr := act(ctx, env, rules.actions(plan), &result)
	if slices.ContainsFunc(dropped, isPromotion) {
		result.Plan = rules.withoutPromotion(plan)
	}

	// Route.
	return result, errors.Join(actErr, env.Route(ctx, result.Plan))
}

// act runs the actions in order, notes the outcomes in result, and returns the actions that it had to drop.
func act[O, P any](ctx context.Context, env Environment[O, P], actions []topology.Action, result *Result[P]) (dropped []topology.Action, err error) {
	for i, action := range actions {
		err := env.Act(ctx, result.Plan, action)
		if errors.Is(err, ErrDeferred) {
			continue
		}
		result.Acted = true
		if aborted, ok := errors.AsType[abortError](err); ok {
			return actions[i:], aborted.error
		}
		if err == nil {
			continue
		}
		result.Failures = append(result.Failures, Failure{Action: action, Err: err})
		if blocksPromotion(action, actions[i:]) {
			return actions[i:], nil
		}
	}
	return nil, nil
}

// blocksPromotion reports whether an action that failed rules out a promotion among the remaining ones. The actions after
// a promotion attach the others to the new primary, so they must not run either.
func blocksPromotion(failed topology.Action, remaining []topology.Action) bool {
	// An agent refuses to kill a server that has thawed, and that one may be taking writes again.
	oldPrimaryMayRun := failed.Verb == topology.Kill
	return slices.ContainsFunc(remaining, func(later topology.Action) bool {
		return isPromotion(later) && (later.On == failed.On || oldPrimaryMayRun)
	})
}

func isPromotion(action topology.Action) bool { return action.Verb == topology.Promote }
