// Package examples checks that no example goes untested.
package examples

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"testing"
)

var (
	testFile = regexp.MustCompile(`^tests/e2e/.*\.(yaml|sh)$|_test\.go$`)
	comment  = regexp.MustCompile(`(?m)^\s*(#|//|description:).*$`)
	mention  = regexp.MustCompile(`examples/[\w./-]+`)
)

func files(t *testing.T, repository fs.FS, directory string) (names []string) {
	t.Helper()
	err := fs.WalkDir(repository, directory, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	if err != nil || len(names) == 0 {
		t.Fatalf("%s holds %d files: %v", directory, len(names), err)
	}
	return names
}

func TestEveryExampleIsUsedByATest(t *testing.T) {
	repository := os.DirFS("../..")
	var used []string
	for _, name := range files(t, repository, "tests") {
		if !testFile.MatchString(name) {
			continue
		}
		text, err := fs.ReadFile(repository, name)
		if err != nil {
			t.Fatal(err)
		}
		used = append(used, mention.FindAllString(comment.ReplaceAllString(string(text), ""), -1)...)
	}
	for _, example := range files(t, repository, "examples") {
		if path.Ext(example) != ".md" && !slices.Contains(used, example) {
			t.Errorf("no suite or test names %s", example)
		}
	}
}
