package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"alicectl/testenv/testuser"
)

func TestCopyAICredentials(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	const vault, secret = "/data/config/ai-provider-manager.json", "hunter2hunter2"
	source, destination := u.DefaultHome("")+vault, box.Home+"/.openalice"+vault
	var said string
	copyTo := func(to string, more ...string) []string {
		return append(words("project copy-ai-creds --from default --to "+to), more...)
	}
	note := func(result testuser.Result) testuser.Result {
		said += result.Stdout + result.Stderr
		return result
	}

	u.Contains(u.Must(copyTo("box/default")...).Stdout, "no AI credentials")
	u.Write(source, `{"credentials":{"main":{"vendor":"acme","apiKey":"`+secret+`"}},"apiKeys":{"acme":"legacy"}}`)
	u.Write(u.DefaultHome("provider-keys.json"), `{"fred":"market"}`)
	u.Write(destination, `{"credentials":{"main":{"vendor":"acme","apiKey":"theirs"}}}`)
	untouched, theirs := u.Snapshot(u.DefaultHome("")), u.Read(destination)

	u.Fails(2, "EUSAGE", copyTo("local/default", "--yes"), "both the source and the destination")
	note(u.Fails(2, "EUSAGE", copyTo("box/default"), "needs confirmation"))
	u.Must("up", "--machine", "box")
	note(u.Fails(1, "EOWNED", copyTo("box/default", "--yes"), "--machine box --project default down"))
	u.Equal("the vault of a running project", u.Read(destination), theirs)
	u.Must("down", "--machine", "box")

	u.Contains(note(u.Must(copyTo("box/default", "--yes")...)).Stdout, "1 added, 0 already there", "main is called acme-1")
	u.Equal("the copy", testuser.Field(u.Read(destination), "credentials.acme-1.apiKey"), secret)
	u.Equal("their own", testuser.Field(u.Read(destination), "credentials.main.apiKey"), "theirs")
	u.Lacks(u.Read(destination)+u.Snapshot(box.Home+"/.openalice"), "legacy", "provider-keys", "runtime.lock")
	u.Equal("what is skipped again", note(u.Must(copyTo("box/default", "--yes", "--json")...)).Field("result.skipped"), `["main"]`)
	u.Equal("the source", u.Snapshot(u.DefaultHome("")), untouched)
	u.Contains(note(u.Must("history", "--machine", "box")).Stdout, "copy-ai-creds --from local/default", "1 added")

	u.Lacks(said, secret)
	for _, dir := range []string{u.Home, box.Home} {
		if err := filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			if info, _ := os.Lstat(path); err == nil && info.Mode().IsRegular() && info.Size() < 1<<20 && path != source &&
				path != destination {
				u.Lacks(path+"\n"+u.Read(path), secret)
			}
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
}
