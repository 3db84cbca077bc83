package builtin_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"alicectl/probe"
	"alicectl/testenv/browser"
	"alicectl/testenv/need"
)

// visitor uses the page in a browser.
type visitor struct {
	*runtime
	tab context.Context
}

func (v visitor) eval(script string) string {
	v.t.Helper()
	result, err := chromedp.Run(v.tab, chromedp.Evaluate[string]("String("+script+")"))
	v.must(err)
	return result
}

// await waits until a script is true of a view that has been drawn.
func (v visitor) await(script string) {
	v.t.Helper()
	var last string
	if probe.Until(v.tab, func() bool {
		last, _ = chromedp.Run(v.tab,
			chromedp.Evaluate[string](`!document.querySelector('main[aria-busy]') && (`+script+`) ? 'yes' : document.body.innerText`))
		return last == "yes"
	}) != nil {
		v.t.Fatalf("the page never had %s; it shows:\n%s", script, last)
	}
}

func (v visitor) sees(texts ...string) {
	v.t.Helper()
	for _, text := range texts {
		v.await(fmt.Sprintf("document.body.innerText.includes(%q)", text))
	}
}

func (v visitor) counts(selector string, n int) {
	v.t.Helper()
	v.await(fmt.Sprintf("document.querySelectorAll(%q).length === %d", selector, n))
}

func (v visitor) click(selector string) {
	v.t.Helper()
	v.await(fmt.Sprintf("document.querySelector(%q)", selector))
	v.eval(fmt.Sprintf("document.querySelector(%q).click()", selector))
}

// submit fills in the form under selector, from names and values in turn.
func (v visitor) submit(selector string, fields ...string) {
	v.t.Helper()
	v.await(fmt.Sprintf("document.querySelector(%q)", selector))
	for i := 0; i < len(fields); i += 2 {
		v.eval(fmt.Sprintf("document.querySelector('%s [name=%s]').value = %q", selector, fields[i], fields[i+1]))
	}
	v.click(selector + " .primary")
}

func (v visitor) open(view string, texts ...string) {
	v.t.Helper()
	v.click(`nav a[href="#/` + view + `"]`)
	v.counts(`nav a[aria-current][href="#/`+view+`"]`, 1)
	v.sees(texts...)
}

// screenshot saves the view in light and dark, if ALICECTL_SCREENSHOTS names a directory.
func (v visitor) screenshot(name string) {
	v.t.Helper()
	dir := os.Getenv("ALICECTL_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(v.tab, emulation.SetEmulatedMedia,
			emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}})
		v.must(err)
		picture, err := chromedp.Run(v.tab, chromedp.CaptureScreenshot())
		v.must(err)
		v.write(filepath.Join(dir, name+"-"+scheme+".png"), string(picture))
	}
}

const report = `## Margins held

Data-centre revenue is **up 18%**; see [the filing](https://example.test/10-Q) and ` + "`model.py`" + `.

| Segment | Q2 | Q3 |
|---|--:|--:|
| Data centre | 26.3 | 30.8 |
| Gaming | 2.9 | 3.3 |

- [x] read the call
- [ ] update the model`

func TestPage(t *testing.T) {
	need.Time(t)
	r := newRuntime(t)
	v := visitor{r, browser.Start(t)}
	r.must(chromedp.Do(v.tab, chromedp.Navigate(r.url)))
	v.sees("built-in Runtime", "no agents and no trading", "has not run here")
	dir := v.makesWorkspaces()
	v.worksOnIssues(dir)
	v.usesTheInbox()
	v.keepsTextAsText()
	v.open("", "Open Issues", "1 departed", "1 with a schedule", "broken.md")
	v.screenshot("overview")
	v.keepsWhatWasTyped(dir)
	v.keepsThePlaceOnTheBoard(dir)
	v.pagesPastDeletions()
	v.addsNothingToADepartedWorkspace()
	v.triesAgain()
	v.fitsEveryWidth()

	r.becomeViewer()
	r.must(chromedp.Do(v.tab, chromedp.Navigate(r.url)))
	v.sees("read-only", "0.89.2, with 1 migration")
	for view, text := range map[string]string{"workspaces": "Equity research", "issues": "Hedge the yen", "inbox": "Margins held"} {
		v.open(view, text)
		v.counts("main button:not([hidden], .older, .more)", 0)
		v.screenshot("viewer-" + view)
	}
}

func (v visitor) makesWorkspaces() (dir string) {
	v.open("workspaces", "No active Workspace")
	v.screenshot("empty")
	v.click(".heading .primary")
	v.submit("dialog", "tag", "Not a tag", "name", "Equity research", "description",
		"Earnings calls, filings, and what they mean for the book.")
	v.sees("a tag is up to 33")
	v.screenshot("dialog")
	v.submit("dialog", "tag", "research")
	v.counts(".workspace", 1)
	v.click(".offboard")
	v.submit("dialog", "reason", "For a while")
	v.sees("Departed", "For a while")
	v.click(".restore")
	v.counts(".departed", 0)

	v.run("workspace_create", "tag", "macro", "description", "金利と為替")
	v.run("workspace_create", "tag", "crypto")
	v.run("workspace_offboard", "workspace", "crypto", "reason", "No edge")
	v.eval("dispatchEvent(new Event('redraw'))")
	v.counts(".workspace", 3)
	v.screenshot("workspaces")
	return v.run("workspace_list").Get(`workspaces.#(tag=="research").dir`).Str
}

func (v visitor) worksOnIssues(dir string) {
	v.write(dir+"/.alice/issues/年次.md",
		"\uFEFF---\r\ntitle: Yearly scan of rates\r\nwhen: {kind: cron, cron: 0 9 1 6 *}\r\n---\r\nSummarise.\r\n")
	v.write(dir+"/.alice/issues/broken.md", "---\ntitle: Broken\nstatus: someday\n---\n")
	for _, one := range [][3]string{
		{"日銀会合の要旨を読む", "backlog", "low"}, {"Hedge the yen before Friday", "todo", "urgent"},
		{"Rebuild the yield curve", "done", "medium"}, {"Carry basket", "canceled", "none"},
	} {
		v.run("issue_create", "workspace", "macro", "title", one[0], "status", one[1], "priority", one[2])
	}
	v.open("issues", "Yearly scan of rates", "日銀会合", `broken.md: line 3: status is "someday"`)
	v.click(".heading .primary")
	v.submit("dialog", "workspace", filepath.Base(dir), "title", "Review NVDA earnings", "priority", "high", "body", report)
	v.counts(".markdown table td", 6)
	v.submit("form.comment", "body", "Check *guidance* too.")
	v.counts(".remark em", 1)
	v.click(".edit")
	v.submit("dialog", "status", "in_progress", "assignee", "@human")
	v.counts(".status.in_progress", 1)
	v.screenshot("issue")
	v.want(v.run("issue_show", "workspace", "research", "id", "review-nvda-earnings"), "issue.body", report, "issue.assignee",
		"@human", "comments.0.markdown", "Check *guidance* too.")

	v.open("issues")
	v.counts(".column.in_progress .issue", 1)
	v.screenshot("board")
	v.eval(`(box => { box.value = 'YEARLY'; box.dispatchEvent(new Event('input')) })(document.querySelector('[type=search]'))`)
	v.counts(".issue", 1)
	v.click(".issue")
	v.sees("Summarise.", "0 9 1 6 *")
}

func (v visitor) usesTheInbox() {
	var lines strings.Builder
	for i := range 60 {
		fmt.Fprintf(&lines,
			`{"id":"e%d","ts":1798188848191,"workspaceId":"w","workspaceLabel":"macro","comments":"Note %d is ready.","docs":[{"path":"notes/rates.md"}]}`+"\n",
			i, i)
	}
	v.write(v.home.Data("inbox", "entries.jsonl"), lines.String())
	v.open("inbox", "Note 59", "notes/rates.md")
	v.click(".heading .primary")
	v.submit("dialog", "body", report)
	v.sees("Margins held")
	v.click(".entry:nth-of-type(2) .mark")
	v.counts(".entry.unread", 49)
	v.screenshot("inbox")
	// The next page is still found when the entry that it follows has been deleted.
	v.click(".entry:nth-of-type(50) .delete")
	v.submit("dialog")
	v.counts(".entry", 49)
	v.click(".older")
	v.counts(".entry", 60)
	v.want(v.request(200, "GET", "/api/overview", ""), "inbox.entries", "60", "inbox.unread", "59")
}

func (v visitor) keepsTextAsText() {
	const markup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`
	v.run("issue_create", "workspace", "macro", "id", "markup", "title", markup,
		"body", markup+"\n\n[one](javascript:window.ran=1) [two](/api/inbox) ![chart](https://example.test/chart.png)")
	v.open("issues", markup)
	v.click(`.issue[href$="/markup"]`)
	v.sees("one two chart")
	v.await(fmt.Sprintf("document.querySelector('h1').textContent === %[1]q && document.querySelector('.markdown p').textContent === %[1]q",
		markup))
	v.counts("main img, main script", 0)
	if got := v.eval(`[window.ran, ...[...document.querySelectorAll('.markdown a[href]')].map(a => a.href)]`); got != ",https://example.test/chart.png" {
		v.t.Errorf("what ran and what is linked: %s", got)
	}
}
