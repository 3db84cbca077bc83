package builtin_test

import (
	"os"
	"testing"

	"github.com/chromedp/chromedp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/testenv/browser"
	"alicectl/testenv/need"
)

// plan makes an Issue, and returns its Workspace's id, and a way to add to its file as an editor would.
func (r *runtime) plan() (workspace string, add func(text string)) {
	created := r.run("workspace_create", "tag", "research")
	r.run("issue_create", "workspace", "research", "title", "Plan", "body", "First.")
	file := created.Get("workspace.dir").Str + "/.alice/issues/plan.md"
	return created.Get("workspace.id").Str, func(text string) {
		content, err := os.ReadFile(file)
		r.must(err)
		r.write(file, string(content)+"\n"+text+"\n")
	}
}

func (r *runtime) wantPlan(fields ...string) {
	r.t.Helper()
	r.want(r.run("issue_show", "workspace", "research", "id", "plan").Get("issue"), fields...)
}

func TestAnUpdateFromAnOldRevisionIsRefused(t *testing.T) {
	r := newRuntime(t)
	_, add := r.plan()
	revision := func() string {
		return r.run("issue_show", "workspace", "research", "id", "plan").Get("issue.revision").Str
	}
	old := revision()
	add("Second.")
	_, err := r.try(api.Attribution{}, "issue_update", "workspace", "research", "id", "plan", "body", "Mine.", "revision", old)
	if fault.CodeOf(err) != api.CodeChanged {
		t.Fatalf("an update from an old revision: %v", err)
	}
	r.wantPlan("body", "First.\n\nSecond.")
	updated := r.run("issue_update", "workspace", "research", "id", "plan", "body", "Mine.", "revision", revision())
	r.want(updated, "issue.body", "Mine.", "issue.revision", revision())
}

func TestThePageKeepsWhatWasWrittenToTheFileMeanwhile(t *testing.T) {
	need.Time(t)
	r := newRuntime(t)
	v := visitor{r, browser.Start(t)}
	workspace, add := r.plan()
	r.must(chromedp.Do(v.tab, chromedp.Navigate(r.url+"/#/issues/"+workspace+"/plan")))
	v.sees("First.")
	edit := func() {
		v.click(".edit:not([aria-disabled])")
		v.counts("dialog", 1)
	}

	// The file changes between drawing and Edit.
	add("Second.")
	edit()
	v.eval(`document.querySelector('dialog [name=body]').value += ' Mine.'`)
	v.submit("dialog")
	v.counts("dialog", 0)
	r.wantPlan("body", "First.\n\nSecond. Mine.")
	v.sees("Mine.")

	// Another field changes while the form is open.
	edit()
	add("Third.")
	v.submit("dialog", "status", "done")
	v.counts("dialog", 0)
	r.wantPlan("body", "First.\n\nSecond. Mine.\n\nThird.", "status", "done")
	v.sees("Third.")

	// The same field changes while the form is open, and again after the conflict is shown.
	edit()
	for _, text := range []string{"Fourth.", "Fifth."} {
		add(text)
		v.submit("dialog", "body", "Rewritten.")
		v.await(`document.querySelector('.theirs')?.value.endsWith('` + text + `')`)
		v.await(`!document.querySelector('dialog form').checkValidity()`)
		v.click(".consent input")
	}
	v.sees("nothing was saved")
	v.screenshot("conflict")
	r.wantPlan("body", "First.\n\nSecond. Mine.\n\nThird.\n\nFourth.\n\nFifth.")
	v.submit("dialog")
	v.counts("dialog", 0)
	r.wantPlan("body", "Rewritten.")
}
