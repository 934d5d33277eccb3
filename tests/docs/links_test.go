package docs

import (
	"fmt"
	"io/fs"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// resolve returns an error unless the file exists, and has the anchor if one is given.
func resolve(pages map[string]page, file, anchor string) error {
	if _, err := fs.Stat(repository, file); err != nil {
		return fmt.Errorf("there is no %s", file)
	}
	if anchor != "" && !slices.Contains(pages[file].anchors, anchor) {
		return fmt.Errorf("%s has no heading #%s", file, anchor)
	}
	return nil
}

func TestLinksResolve(t *testing.T) {
	pages := readPages(t)
	for name, page := range pages {
		for _, link := range page.links {
			target, err := url.Parse(link.target)
			if err == nil && !target.IsAbs() {
				file := name
				if target.Path != "" {
					file = path.Join(path.Dir(name), target.Path)
				}
				err = resolve(pages, file, target.Fragment)
			}
			if err != nil {
				t.Errorf("%s: %v", link.place, err)
			}
		}
	}
}

var pageInSource = regexp.MustCompile(`\b(docs/[a-z-]+\.md)(?:#([a-z0-9_-]+))?`)

func TestPagesThatTheSourceNamesExist(t *testing.T) {
	pages := readPages(t)
	for _, name := range sourceFiles(t, ".go", ".yaml", ".tpl", ".txt", ".sh") {
		if strings.HasSuffix(name, "_test.go") {
			continue // Tests make up reasons, and with them anchors.
		}
		for _, match := range pageInSource.FindAllStringSubmatch(string(read(t, name)), -1) {
			if err := resolve(pages, match[1], match[2]); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	pages := readPages(t)
	for name := range pages {
		isListed := slices.ContainsFunc(pages["README.md"].links, func(l link) bool { return l.target == name })
		if strings.HasPrefix(name, "docs/") && !isListed {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}
