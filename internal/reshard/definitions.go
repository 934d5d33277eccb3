package reshard

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/redis-operator/redis-operator/internal/redis"
)

// prepareTarget copies the source's functions to the target, and checks that it has the search indexes. It returns an
// error if slots must not move yet.
func (m Migration) prepareTarget(ctx context.Context) error {
	source, target, err := m.definitions(ctx)
	if err != nil {
		return err
	}
	// No command exports an index, and FT.INFO leaves out a part of its definition. Without it, searches would fail, or
	// silently miss the keys that have moved.
	if target.SearchIndexes < source.SearchIndexes {
		return fmt.Errorf("the target has %d of the source's %d search indexes, which only Redis 8.4 and later can copy: "+
			"create them there, or drop them until the slots have moved", target.SearchIndexes, source.SearchIndexes)
	}
	return m.copyFunctions(ctx, source, target)
}

// CopyFunctions gives the target the source's libraries of functions. A target that serves slots keeps its own version
// of a library or a function, because its clients are using that.
func (m Migration) CopyFunctions(ctx context.Context) error {
	source, target, err := m.definitions(ctx)
	if err != nil {
		return err
	}
	return m.copyFunctions(ctx, source, target)
}

func (m Migration) definitions(ctx context.Context) (source, target redis.Definitions, err error) {
	if source, err = m.Source.Conn.Definitions(ctx); err != nil {
		return source, target, err
	}
	target, err = m.Target.Conn.Definitions(ctx)
	return source, target, err
}

func (m Migration) copyFunctions(ctx context.Context, source, target redis.Definitions) error {
	if source.Libraries == 0 {
		return nil
	}
	wanted, sourceErr := m.Source.Conn.Libraries(ctx)
	present, targetErr := m.Target.Conn.Libraries(ctx)
	err := errors.Join(sourceErr, targetErr)
	switch {
	case redis.IsUnavailableCommand(err) && target.Libraries >= source.Libraries:
		return nil // The user has loaded them.
	case redis.IsUnavailableCommand(err):
		return fmt.Errorf("the target has %d of the source's %d libraries of functions, and the operator may not copy them "+
			"because a pod is outdated or FUNCTION is renamed: run FUNCTION LOAD there", target.Libraries, source.Libraries)
	case err != nil:
		return err
	}

	isServing := len(m.Target.Node.Slots) > 0
	for _, library := range wanted {
		stays := func(own redis.Library) bool {
			if own.Name == library.Name {
				return isServing || own.Code == library.Code
			}
			return shareFunction(own, library)
		}
		if slices.ContainsFunc(present, stays) {
			continue
		}
		if err := m.Target.Conn.LoadLibrary(ctx, library); err != nil {
			return fmt.Errorf("copying the library %s: %w", library.Name, err)
		}
	}
	return nil
}

// shareFunction reports whether two libraries have a function of the same name. A server takes only one of them.
func shareFunction(a, b redis.Library) bool {
	return slices.ContainsFunc(a.Functions, func(name string) bool { return slices.Contains(b.Functions, name) })
}
