package e2e

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"alicectl/agent/api/fault"
)

func checkout() fs.FS { return os.DirFS("../..") }

func readPage(t *testing.T, name string) string {
	t.Helper()
	page, err := fs.ReadFile(checkout(), name)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// captures is the first group of each match.
func captures(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

// constant is a declaration in the product's source.
type constant struct{ name, kind, value string }

// constants are named as in "agent/api.MaxWait".
func constants(t *testing.T) (all []constant) {
	t.Helper()
	for _, line := range listPackages(t, "-f", `{{.ImportPath}} {{join .GoFiles " "}}`, "alicectl/agent/...",
		"alicectl/origin/...", "alicectl/transport/...", "alicectl/registry", "alicectl/probe") {
		names := words(strings.TrimPrefix(line, "alicectl/"))
		for _, name := range names[1:] {
			file, err := parser.ParseFile(token.NewFileSet(), name, readPage(t, path.Join(names[0], name)), parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if spec, ok := node.(*ast.ValueSpec); ok && len(spec.Values) == len(spec.Names) {
					for i, value := range spec.Values {
						all = append(all,
							constant{names[0] + "." + spec.Names[i].Name, types.ExprString(spec.Type), types.ExprString(value)})
					}
				}
			}
		}
	}
	return all
}

func TestTroubleshootingHasEveryCodeAndNoOther(t *testing.T) {
	t.Parallel()
	unlisted := map[string]bool{}
	for _, c := range constants(t) {
		if c.kind == "Code" || c.kind == "fault.Code" {
			unlisted[strings.Trim(c.value, `"`)] = true
		}
	}
	known := maps.Clone(unlisted)
	for i, table := range strings.Split(readPage(t, "docs/troubleshooting.md"), "\n## ")[1:] {
		for _, code := range captures("`(\\w+)`", strings.Join(captures(`(?m)^\|([^|]*)`, table), " ")) {
			if !unlisted[code] {
				t.Errorf("%s has two rows, or is not a code", code)
			}
			delete(unlisted, code)
			if (fault.Code(code).ExitStatus() == 2) != (i == 0) {
				t.Errorf("the first table is for the codes that exit 2, and %s exits %d", code, fault.Code(code).ExitStatus())
			}
		}
	}
	for code := range unlisted {
		t.Errorf("docs/troubleshooting.md has no row for %s", code)
	}
	for name, page := range manual(t) {
		for _, code := range captures("`(E[A-Z]{3,})`", page) {
			if !known[code] {
				t.Errorf("%s speaks of %s, which is not a code", name, code)
			}
		}
	}
}

// manual is the text of each page, by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	pages := map[string]string{}
	names, _ := fs.Glob(checkout(), "docs/*.md") // the patterns are valid
	nested, _ := fs.Glob(checkout(), "docs/*/*.md")
	for _, name := range slices.Concat(names, nested, []string{"README.md"}) {
		pages[name] = readPage(t, name)
	}
	return pages
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages, linked := manual(t), map[string]bool{"README.md": true}
	pages["CHANGELOG.md"] = readPage(t, "CHANGELOG.md")
	for name, page := range pages {
		for _, link := range captures(`\]\(([^):]+)\)`, page) {
			file, anchor, _ := strings.Cut(link, "#")
			target := name
			if file != "" {
				target = path.Join(path.Dir(name), file)
				linked[target] = true
			}
			hasAnchor := slices.ContainsFunc(captures(`(?m)^#+ (.*)`, pages[target]), func(heading string) bool {
				return strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-") == anchor
			})
			if _, err := fs.Stat(checkout(), target); err != nil || (anchor != "" && !hasAnchor) {
				t.Errorf("%s links to %s, which is not there", name, link)
			}
		}
	}
	for name := range pages {
		if !linked[name] {
			t.Errorf("no page links to %s", name)
		}
	}
}

func TestTheMapNamesEveryPackage(t *testing.T) {
	t.Parallel()
	page := readPage(t, "docs/contributing/architecture.md")
	for _, name := range listPackages(t, "alicectl/...") {
		// A package's own rooms are its own business.
		parts := strings.Split(name, "/")[1:]
		if room := path.Join(parts[:min(len(parts), 2)]...); !strings.Contains(page, "`"+room+"`") {
			t.Errorf("docs/contributing/architecture.md does not name %s", room)
		}
	}
}
