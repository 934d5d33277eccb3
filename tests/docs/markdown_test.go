// Package docs tests the manual: its manifests are accepted, its links resolve, and every alert and stall has a runbook.
package docs

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/redis-operator/redis-operator/internal/redistest"
)

const root = "../.."

var repository = os.DirFS(root)

// page is what the tests need of a Markdown file.
type page struct {
	// anchors are those that GitHub gives the headings.
	anchors []string
	links   []link
	blocks  []codeBlock
}

// link and codeBlock have a place, which is FILE:LINE.
type (
	link      struct{ place, target string }
	codeBlock struct{ place, language, text string }
)

func read(t *testing.T, name string) []byte {
	t.Helper()
	content, err := fs.ReadFile(repository, name)
	redistest.Must(t, err)
	return content
}

// sourceFiles lists the files with these extensions, other than those of tools and builds.
func sourceFiles(t *testing.T, extensions ...string) (names []string) {
	t.Helper()
	redistest.Must(t, fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isHidden := name != "." && strings.HasPrefix(entry.Name(), ".")
		if entry.IsDir() && (isHidden || name == "bin" || name == "dist") {
			return fs.SkipDir
		}
		if entry.Type().IsRegular() && slices.Contains(extensions, path.Ext(name)) {
			names = append(names, name)
		}
		return nil
	}))
	return names
}

// readPages returns every Markdown file by its path in the repository.
func readPages(t *testing.T) map[string]page {
	t.Helper()
	pages := map[string]page{}
	for _, name := range sourceFiles(t, ".md") {
		pages[name] = readPage(t, name)
	}
	return pages
}

func readPage(t *testing.T, name string) (p page) {
	t.Helper()
	source := read(t, name)
	placeOf := func(node ast.Node) string {
		return fmt.Sprintf("%s:%d", name, 1+bytes.Count(source[:max(0, node.Pos())], []byte("\n")))
	}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	redistest.Must(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Heading:
			p.addAnchor(plainText(node, source))
		case *ast.Link:
			p.links = append(p.links, link{placeOf(node), string(node.Destination)})
		case *ast.Image:
			p.links = append(p.links, link{placeOf(node), string(node.Destination)})
		case *ast.FencedCodeBlock:
			p.blocks = append(p.blocks, codeBlock{placeOf(node), string(node.Language(source)), string(node.Lines().Value(source))})
		}
		return ast.WalkContinue, nil
	}))
	return p
}

func plainText(node ast.Node, source []byte) string {
	if leaf, ok := node.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	var joined strings.Builder
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		joined.WriteString(plainText(child, source))
	}
	return joined.String()
}

var punctuation = regexp.MustCompile(`[^\pL\pN _-]`)

// addAnchor follows GitHub, which drops punctuation and numbers the headings that repeat.
func (p *page) addAnchor(heading string) {
	first := strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := first
	for n := 1; slices.Contains(p.anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", first, n)
	}
	p.anchors = append(p.anchors, anchor)
}
