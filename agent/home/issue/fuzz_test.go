package issue_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"alicectl/agent/home/issue"
)

// FuzzSavedOnWindows checks that a byte order mark and CRLF change neither what
// an Issue means nor what an edit makes of it, and that a new body changes nothing else.
func FuzzSavedOnWindows(f *testing.F) {
	f.Add("---\ntitle: Révision # why\nwhen:\n  kind: every\n  every: 1h\nwhat: |\n  old\n  place\n---\n\nbody\n\n## Comments\nkept\n",
		"new\nbody")
	f.Add("---\n  title: 'a\n    b'\n  status: >-\n    todo\n---", "")
	f.Fuzz(func(t *testing.T, content, body string) {
		if strings.Contains(content+body, "\r") || strings.HasPrefix(content, "\uFEFF") {
			return
		}
		windows := func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") }
		want, wantErr := issue.Parse("x", []byte(content))
		got, err := issue.Parse("x", []byte(windows(content)))
		if (err == nil) != (wantErr == nil) || err == nil && !cmp.Equal(got, want) {
			t.Fatalf("%q is %+v, %v, and from Windows %+v, %v", content, want, wantErr, got, err)
		}
		patch := issue.Patch{Status: "done", Body: &body}
		edited, err := issue.Edit([]byte(content), patch)
		if err != nil || wantErr != nil {
			return
		}
		want.Status, want.Body = "done", strings.TrimSpace(body)
		if got, _ := issue.Parse("x", edited); !cmp.Equal(got, want) {
			t.Fatalf("%q became %q", content, edited)
		}
		if other, err := issue.Edit([]byte(windows(content)), patch); string(other) != windows(string(edited)) {
			t.Fatalf("%q became %q, and from Windows %q, %v", content, edited, other, err)
		}
	})
}

// FuzzComments checks that adding a comment keeps those that were there, or changes nothing.
func FuzzComments(f *testing.F) {
	f.Add("\uFEFF"+`{"version":1,"issueId":"a","comments":[{"id":"1","author":"ada","at":"now","markdown":"é","delivery":{"state":"failed"}},null]}`,
		"<b>")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, content, text string) {
		folder, file := issue.Folder(dir), dir+"/a.comments.json"
		must(t, os.WriteFile(dir+"/a.md", nil, 0o600))
		must(t, os.WriteFile(file, []byte(content), 0o600))
		before, _ := folder.Comments("a")
		added, err := folder.AddComment("a", "human", strings.ToValidUTF8(text, ""))
		after, _ := folder.Comments("a")
		if kept, _ := os.ReadFile(file); err != nil && string(kept) != content || err == nil && !cmp.Equal(after, append(before, added)) {
			t.Fatalf("%q became %q, %v", content, kept, err)
		}
	})
}
