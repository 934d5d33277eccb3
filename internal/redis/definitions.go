package redis

import (
	"context"
	"fmt"

	goredis "github.com/redis/go-redis/v9"
)

// Definitions counts what a server's dataset holds besides keys. A release or a module that lacks a kind has none of it.
type Definitions struct {
	Libraries     int
	SearchIndexes int
}

// Definitions counts the server's libraries and search indexes. It reads them from INFO, because an ACL cannot grant the
// commands of a module that may not be loaded.
func (c *Conn) Definitions(ctx context.Context) (Definitions, error) {
	text, err := c.client.Info(ctx, "everything").Result()
	if err != nil {
		return Definitions{}, fmt.Errorf("INFO: %w", err)
	}
	f := splitFields(text, "\r\n", ":")
	return Definitions{Libraries: f.int("number_of_libraries"), SearchIndexes: f.int("search_number_of_indexes")}, nil
}

// Library is a library of functions.
type Library struct {
	Name, Code string
	Functions  []string
}

// Libraries runs FUNCTION LIST WITHCODE.
func (c *Conn) Libraries(ctx context.Context) ([]Library, error) {
	listed, err := c.client.FunctionList(ctx, goredis.FunctionListQuery{WithCode: true}).Result()
	if err != nil {
		return nil, fmt.Errorf("FUNCTION LIST: %w", err)
	}
	libraries := make([]Library, len(listed))
	for i, library := range listed {
		libraries[i] = Library{Name: library.Name, Code: library.Code}
		for _, function := range library.Functions {
			libraries[i].Functions = append(libraries[i].Functions, function.Name)
		}
	}
	return libraries, nil
}

// LoadLibrary adds a library, or replaces the one of its name. Unlike a dump, its code suits every release.
func (c *Conn) LoadLibrary(ctx context.Context, library Library) error {
	return c.do(ctx, "FUNCTION", "LOAD", "REPLACE", library.Code)
}
