package issue_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/home/issue"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func folderWith(t *testing.T, files map[string]string) issue.Folder {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata")))
	for name, content := range files {
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	return issue.Folder(dir)
}

func TestReadsFilesAsPeopleSaveThem(t *testing.T) {
	recorded, err := os.ReadFile("testdata/yearly-scan-rates.md")
	must(t, err)
	want := issue.Issue{
		ID: "x", Title: "Yearly scan: rates", Status: "todo", Priority: "none", Assignee: issue.NewThenResume,
		Body: "Summarise rate moves.",
		When: &issue.Schedule{Kind: "cron", Cron: "0 9 1 6 *", Timezone: "America/New_York"},
	}
	clean := string(recorded)
	for name, content := range map[string]string{
		"recorded":         clean,
		"Windows":          "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"trailing spaces":  strings.ReplaceAll(clean, "\n", " \t\n"),
		"no final newline": strings.TrimSpace(clean),
		"unknown keys":     strings.Replace(clean, "when:", "# a note\n负责人: [甲, {乙: 1}]\nwhen:", 1),
		"old assignee":     strings.Replace(clean, "@new-then-resume", "@new", 1),
		"old body":         strings.Replace(strings.Replace(clean, want.Body, "", 1), "when:", "what: "+want.Body+"\nwhen:", 1),
	} {
		got, err := issue.Parse("x", []byte(content))
		if diff := cmp.Diff(want, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
	if got, err := issue.Parse("x", []byte(clean+"\n##  Comments\n\nAsk Ada.\n")); err != nil || got.Body != want.Body || got.OldComments != "Ask Ada." {
		t.Errorf("with old comments: %+v, %v", got, err)
	}
	if got, err := issue.Parse("x",
		[]byte("---\ntitle: no\nwhen: {kind: at, at: 2027-01-02T03:04:05Z}\nassignee: '@workspace'\n---")); err != nil ||
		got.Title != "no" || got.When.At != "2027-01-02T03:04:05Z" || got.Assignee != issue.NewEachRun {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestSaysWhatIsWrongAndWhere(t *testing.T) {
	for front, want := range map[string]string{
		"":                                          "line 2: the front matter must be",
		"status: todo":                              "title is missing",
		"title: 2026":                               "line 2: title must be text",
		"title: Scan: rates":                        "line 2: mapping values are not allowed",
		"title: T\ntitle: U":                        "line 3: title is given twice",
		"title: T\nstatus:":                         "line 3: status is empty",
		"title: T\npriority: High":                  `line 3: priority is "High"`,
		"title: T\nassignee: @human":                "needs quotes",
		"title: T\nassignee: '@new'":                "without a schedule",
		"title: T\nwhen: daily":                     "when must be a mapping",
		"title: T\nwhen: {kind: cron}":              "when.cron is missing",
		"title: T\nexecution: {}":                   "execution is no longer supported",
		"title: T\nassignee: '@resume-a'\nmodel: m": "is a Session",
		"title:\u00a0T\nstatus: done":               "line 2 has the invisible character U+00A0",
		"title: caf\xe9":                            "not UTF-8",
	} {
		if _, err := issue.Parse("x", []byte("---\n"+front+"\n---\n")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: want %q, got %v", front, want, err)
		}
	}
}

func TestABadFileHidesNoOther(t *testing.T) {
	folder := folderWith(t, map[string]string{
		"研究.MD": "---\ntitle: مراجعة 📈\n---\n", "plain.md": "no front matter", "notes.txt": "",
		"huge.md": "---\ntitle: T\n---\n" + strings.Repeat("x", issue.MaxSize),
	})
	issues, problems, err := folder.List(t.Context())
	must(t, err)
	if len(issues) != 3 || issues[2].ID != "研究" || issues[2].Title != "مراجعة 📈" {
		t.Errorf("%+v", issues)
	}
	if len(problems) != 2 || !strings.HasSuffix(problems[0].Message, "huge.md is over the limit of 64 KiB") ||
		!strings.Contains(problems[1].Message, "plain.md: line 1") {
		t.Errorf("%+v", problems)
	}
}

func TestAnEditKeepsEveryOtherByte(t *testing.T) {
	const typed = "\uFEFF---\n# mine\ntitle: >\n  Two\n  # lines\n\n# why\nstatus: somday # soon\nwhat: old\nx-ref:   [1,   0x2]\n---  \nBody\n\n## Comments\nkept\n"
	const want = "\uFEFF---\n# mine\ntitle: \"Yes: 📈\"\n\n# why\nstatus: done # soon\nx-ref:   [1,   0x2]\npriority: low\n---  \n\nNew\n---\n\n## Comments\nkept\n"
	for _, ending := range []string{"\n", "\r\n"} {
		got, err := issue.Edit([]byte(strings.ReplaceAll(typed, "\n", ending)),
			issue.Patch{Title: "Yes: 📈", Status: "done", Priority: "low", Body: new("New\n---\n")})
		must(t, err)
		if diff := cmp.Diff(strings.ReplaceAll(want, "\n", ending), string(got)); diff != "" {
			t.Error(diff)
		}
	}
	for content, patch := range map[string]issue.Patch{
		"---\ntitle: T\n---\n":               {Title: "x\nwhen: {kind: every, every: 1m}"},
		"---\ntitle: U\n---\n":               {Body: new("a\n## Comments\nb")},
		"---\ntitle: T\n...\n---\n":          {Status: "done"},
		"---\n{title: T, k: v}\n---\n":       {Title: "U"},
		"---\ntitle: &a T\nk: *a\n---\n":     {Title: "U"},
		"---\nk: \"a\u2028\"\ntitle: T\n---": {Title: "U"},
	} {
		if got, err := issue.Edit([]byte(content), patch); err == nil {
			t.Errorf("%q became %q", content, got)
		}
	}
}

func FuzzEdit(f *testing.F) {
	for _, title := range []string{"null", "1e3", "@x", "- a", "a #b", `"`, " x ", "---", "2026-01-01", "\u202ex", "0o7", "<<"} {
		f.Add("---\ntitle: T\nstatus: done\n---\nbody", title)
	}
	f.Fuzz(func(t *testing.T, content, title string) {
		before, unreadable := issue.Parse("x", []byte(content))
		edited, err := issue.Edit([]byte(content), issue.Patch{Title: title})
		if unreadable != nil || err != nil || title == "" {
			return
		}
		before.Title = title
		if after, _ := issue.Parse("x", edited); !cmp.Equal(before, after) {
			t.Errorf("%q became %q", content, edited)
		}
	})
}

func TestCreateNeverOverwrites(t *testing.T) {
	folder := folderWith(t, map[string]string{"Taken.md": "", "gone.comments.json": "{}"})
	for _, c := range [][2]string{
		{"Überprüfung: Q3!", "uberprufung-q3"}, {"研究", "issue"}, {"調査", "issue-2"}, {"taken", "taken-2"}, {"gone", "gone-2"},
	} {
		created, err := folder.Create("", issue.Patch{Title: c[0]})
		if read, _ := folder.Get(c[1]); err != nil || created.ID != c[1] || read.Title != c[0] {
			t.Errorf("%s: %+v, %v", c[0], created, err)
		}
	}
	for id, code := range map[string]fault.Code{"taken": api.CodeConflict, "../x": api.CodeInvalid, "-x": api.CodeInvalid} {
		if _, err := folder.Create(id, issue.Patch{Title: "T"}); fault.CodeOf(err) != code {
			t.Errorf("%s: %v", id, err)
		}
	}
}

func TestCommentsKeepWhatOpenAliceWrote(t *testing.T) {
	const id, foreign = "review-nvda-earnings", `{"version":1,"issueId":"other","comments":[]}`
	folder := folderWith(t, map[string]string{"yearly-scan-rates.comments.json": foreign})
	_, err := folder.AddComment(id, "human", " <b>ok</b>\n")
	must(t, err)
	comments, problems := folder.Comments(id)
	if len(comments) != 2 || problems != nil || comments[0].Delivery != "failed" || comments[1].Markdown != "<b>ok</b>" {
		t.Errorf("%+v %v", comments, problems)
	}
	before, _ := os.ReadFile("testdata/" + id + ".comments.json")
	after, _ := os.ReadFile(filepath.Join(string(folder), id+".comments.json"))
	if !strings.HasPrefix(string(after), strings.TrimSuffix(string(before), "\n  ]\n}\n")) {
		t.Errorf("the first comment was changed:\n%s", after)
	}
	if _, err := folder.AddComment("yearly-scan-rates", "human", "x"); fault.CodeOf(err) != api.CodeHomeFile {
		t.Errorf("another Issue's comments: %v", err)
	}
}

func TestNoWriteFollowsALinkOutOfTheWorkspace(t *testing.T) {
	const typed, foreign = "---\ntitle: T\n---\n", `{"version":1}`
	outside := string(folderWith(t, map[string]string{"theirs.md": typed, "theirs.json": foreign}))
	dir, linked := t.TempDir(), t.TempDir()
	folder := issue.In(dir)
	_, err := folder.Create("ours", issue.Patch{Title: "T"})
	must(t, err)
	must(t, os.WriteFile(dir+"/plan.md", []byte(typed), 0o600))
	for link, target := range map[string]string{
		string(folder) + "/theirs.md": outside + "/theirs.md", string(folder) + "/ours.comments.json": outside + "/theirs.json",
		string(folder) + "/plan.md": "../../plan.md", linked + "/.alice": outside, linked + "/moved": dir,
	} {
		must(t, os.Symlink(target, link))
	}
	_, updating := folder.Update("theirs", issue.Patch{Status: "done"})
	_, commenting := folder.AddComment("ours", "human", "x")
	_, creating := issue.In(linked).Create("", issue.Patch{Title: "T"})
	for _, err := range []error{updating, commenting, creating} {
		if fault.CodeOf(err) != api.CodeConflict {
			t.Errorf("want a refusal, got %v", err)
		}
	}
	// A link within the Workspace is the user's own affair, and so is one to the Workspace itself.
	_, err = issue.In(linked+"/moved").Update("plan", issue.Patch{Status: "done"})
	must(t, err)
}
