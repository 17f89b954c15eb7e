package examples_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/shellhost/shellhost/tracker/testdata/check"
)

var (
	codeBlock   = regexp.MustCompile("(?ms)^```.*?^```")
	codeSpan    = regexp.MustCompile("`[^`\n]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestEveryLinkResolves(t *testing.T) {
	for _, page := range pages(t, "../README.md", "../docs/*.md", "../plugins/*/README.md") {
		for _, link := range links(t, page) {
			file, anchor, _ := strings.Cut(link, "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link, err)
			} else if anchor != "" && !anchors(t, target)[anchor] {
				t.Errorf("%s links to %s, but that page has no such heading", page, link)
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	_, contents, _ := strings.Cut(prose(t, "../README.md"), "\n## Manual\n")
	for _, page := range pages(t, "../docs/*.md") {
		if !strings.Contains(contents, "(docs/"+filepath.Base(page)+")") {
			t.Errorf("the README's table of pages lacks %s", page)
		}
	}
}

func pages(t *testing.T, patterns ...string) []string {
	t.Helper()
	var found []string
	for _, pattern := range patterns {
		matches, err := filepath.Glob(pattern)
		check.Must(t, err)
		if len(matches) == 0 {
			t.Fatalf("no page matches %s", pattern)
		}
		found = append(found, matches...)
	}
	return found
}

// prose returns a page without its code blocks, where a comment looks like a heading.
func prose(t *testing.T, page string) string {
	t.Helper()
	text, err := os.ReadFile(page)
	check.Must(t, err)
	return codeBlock.ReplaceAllString(string(text), "")
}

// links returns a page's links into the repository.
func links(t *testing.T, page string) []string {
	t.Helper()
	text := codeSpan.ReplaceAllString(prose(t, page), "")
	var found []string
	for _, match := range linkTarget.FindAllStringSubmatch(text, -1) {
		if !strings.Contains(match[1], "://") {
			found = append(found, match[1])
		}
	}
	return found
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) map[string]bool {
	t.Helper()
	found := map[string]bool{}
	for _, match := range heading.FindAllStringSubmatch(prose(t, page), -1) {
		words := punctuation.ReplaceAllString(strings.ToLower(match[1]), "")
		base := strings.ReplaceAll(words, " ", "-")
		name := base
		for n := 1; found[name]; n++ {
			name = fmt.Sprintf("%s-%d", base, n)
		}
		found[name] = true
	}
	return found
}
