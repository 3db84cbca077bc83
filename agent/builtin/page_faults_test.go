package builtin_test

import (
	"fmt"
	"path/filepath"

	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// These are further steps of TestPage. They use the keyboard, since focus and drafts follow real events.

func (v visitor) do(steps ...chromedp.Action[chromedp.Void]) {
	v.t.Helper()
	v.must(chromedp.Do(v.tab, steps...))
}

// keys types into the element, or presses it for kb.Enter.
func (v visitor) keys(selector, text string) {
	v.t.Helper()
	v.await(fmt.Sprintf("document.querySelector(%q)", selector))
	v.eval(fmt.Sprintf("document.querySelector(%q).focus()", selector))
	v.do(chromedp.KeyEvent(text))
}

func (v visitor) holds(selector, value string) {
	v.t.Helper()
	v.await(fmt.Sprintf("document.querySelector(%q)?.value === %q", selector, value))
}

func (v visitor) hasFocusOn(selector string) {
	v.t.Helper()
	v.await(fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

func (v visitor) keepsWhatWasTyped(dir string) {
	file := dir + "/.alice/issues/typed.md"
	v.write(file, "---\ntitle: Typed\n---\n\n## Comments\n\nAsk Ada first.\n")
	v.eval(`location.hash = '#/issues/` + filepath.Base(dir) + `/typed'`)
	v.sees("Ask Ada first.")
	const comment, body = "form.comment textarea", "dialog [name=body]"
	v.keys(comment, "draft")

	v.keys(".edit", kb.Enter)
	v.keys(body, "mine")
	v.do(chromedp.KeyEvent(kb.Escape))
	v.counts("dialog", 0)
	v.hasFocusOn(".edit")
	v.keys(".edit", kb.Enter)
	v.holds(body, "mine")
	v.keys(body, kb.End+"!")
	v.eval("history.back()")
	v.sees("Open Issues")
	v.counts("dialog", 0)
	v.eval("history.forward()")
	v.holds(body, "mine!")

	// A draft that comes back must not overwrite what the file has gained since.
	v.write(file, "---\ntitle: Typed\n---\n\nTheirs.\n\n## Comments\n\nAsk Ada first.\n")
	v.do(chromedp.Reload())
	v.holds(body, "mine!")
	v.screenshot("draft")
	v.keys("dialog .primary", kb.Enter)
	v.holds(".theirs", "Theirs.")
	v.click(".consent input")
	v.keys("dialog .primary", kb.Enter)
	v.await(`document.querySelector('article .markdown').innerText === 'mine!'`)
	v.hasFocusOn(".edit")
	v.holds(comment, "draft")
	v.screenshot("old-comments")

	v.keys("form.comment .primary", kb.Enter)
	v.counts(".remark", 1)
	v.holds(comment, "")
	v.hasFocusOn("form.comment .primary")
	v.keys(".edit", kb.Enter)
	v.keys(body, "no")
	v.keys("dialog .cancel", kb.Enter)
	v.counts("dialog", 0)
	v.keys(".edit", kb.Enter)
	v.holds(body, "mine!")
	v.keys("dialog .cancel", kb.Enter)
}

func (v visitor) keepsThePlaceOnTheBoard(dir string) {
	for i := range 60 {
		v.write(fmt.Sprintf("%s/.alice/issues/scan-%02d.md", dir, i), fmt.Sprintf("---\ntitle: Sector %02d\n---\n", i))
	}
	v.open("issues", "Sector 00")
	v.keys("[type=search]", "sector")
	v.keys(".todo .more", kb.Enter)
	v.hasFocusOn(`[href$="/scan-50"]`)
	v.keys(`[href$="/scan-55"]`, kb.Enter)
	v.sees("only a title")
	v.hasFocusOn("h1")
	v.eval("history.back()")
	for range 2 {
		v.hasFocusOn(`[href$="/scan-55"]`)
		v.holds("[type=search]", "sector")
		v.await(`scrollY > 0 && document.activeElement.getBoundingClientRect().bottom <= innerHeight`)
		v.do(chromedp.Reload())
	}
}

func (v visitor) pagesPastDeletions() {
	v.open("inbox", "Note 59")
	v.counts(".entry", 50)
	last := v.run("inbox_list").Get("entries.49.id").Str
	v.run("inbox_delete", "id", last)
	if _, err := v.try(api.Attribution{}, "inbox_list", "before", last); fault.CodeOf(err) != api.CodeNotFound {
		v.t.Errorf("listing before an entry that is gone: %v", err)
	}
	v.want(v.request(200, "GET", "/api/inbox/history?before="+last, ""), "entries.#", "0")
	v.keys(".older", kb.Enter)
	v.sees("Note 0 is")
	v.hasFocusOn(".entry:nth-of-type(51)")
	v.keys(".entry:nth-of-type(55) .delete", kb.Enter)
	v.keys("dialog .primary", kb.Enter)
	v.counts(".entry", 59)
	v.hasFocusOn(".entry:nth-of-type(55)")
	v.do(chromedp.Reload())
	v.counts(".entry", 58)
	v.await("scrollY > 0")
}

func (v visitor) addsNothingToADepartedWorkspace() {
	for _, view := range []string{"issues", "inbox"} {
		v.open("workspaces", "No edge")
		v.click(`.departed a[href^="#/` + view + `"]`)
		v.sees("crypto is departed")
		v.counts(".heading .primary", 0)
	}
	v.eval(`location.hash = '#/issues/research'`)
	v.keys(".heading .primary", kb.Enter)
	v.await(`document.querySelector('dialog [name=workspace]')?.selectedOptions[0].text === 'research'`)
	v.keys("dialog .cancel", kb.Enter)
}

func (v visitor) triesAgain() {
	// The first request of all fails too.
	added, err := chromedp.Call(v.tab, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{
		Source: `window.down = true; { const real = fetch; window.fetch = (...args) => down ? Promise.reject(new TypeError()) : real(...args) }`,
	})
	v.must(err)
	v.open("inbox", "Note 59")
	v.do(chromedp.Reload())
	_, err = chromedp.Call(v.tab, page.RemoveScriptToEvaluateOnNewDocument, page.RemoveScriptToEvaluateOnNewDocumentParams(added))
	v.must(err)
	retry := func(button, done string) {
		v.t.Helper()
		v.sees("the Runtime does not answer", "Try again")
		v.eval("down = false")
		v.keys(button, kb.Enter)
		v.await(done + ` && !document.body.innerText.includes('does not answer')`)
		v.eval("down = true")
	}
	retry(".retry", `document.querySelector('.entry')`)
	v.keys(".older", kb.Enter)
	retry(".older", `document.body.innerText.includes('Note 0 is')`)
	v.keys(".entry:first-of-type .mark", kb.Enter)
	retry("dialog .primary", `document.querySelector('.entry:first-of-type:not(.unread)')`)
	v.hasFocusOn(".entry:first-of-type .mark")
	v.eval("down = false")
}

func (v visitor) fitsEveryWidth() {
	for _, width := range []int64{360, 390, 900, 1400} {
		v.do(chromedp.EmulateViewport(width, 800))
		for view, text := range map[string]string{"": "Open Issues", "workspaces": "No edge", "issues": "Hedge the yen", "inbox": "Note 59"} {
			v.open(view, text)
			v.await(`[document.documentElement, ...document.querySelectorAll('.board')].every(node => node.scrollWidth <= node.clientWidth)`)
			if view == "issues" {
				v.screenshot(fmt.Sprint("board-", width))
			}
		}
	}
}
