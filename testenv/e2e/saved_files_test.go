package e2e

import (
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

// editedFile is a file that people open in an editor. Its clean form has "Café" on a line after the first.
type editedFile struct {
	path, clean string
	// show prints what the file means, or what is wrong with it. rewrite, if there is one, changes it.
	show, rewrite string
	// limit is the stated one.
	limit string
}

func (u user) said(line string) string {
	u.t.Helper()
	result := u.Run(words(line)...)
	return result.Stdout + result.Stderr
}

func (u user) encoded(as encoding.Encoding, text string) string {
	u.t.Helper()
	text, err := as.NewEncoder().String(text)
	u.check(err)
	return text
}

func utf16() encoding.Encoding { return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM) }

func (u user) readsAsSaved(file editedFile) {
	u.t.Helper()
	outcome := func(content string) string {
		u.Write(file.path, content)
		shown := u.said(file.show)
		if file.rewrite != "" {
			u.Must(words(file.rewrite)...)
			shown += u.said(file.show)
		}
		// An Issue's revision stands for its bytes, and not for its meaning.
		return regexp.MustCompile(`"revision": "\w+"`).ReplaceAllString(shown, "")
	}
	want := outcome(file.clean)
	u.Contains(want, "Café")
	crlf := strings.ReplaceAll(file.clean, "\n", "\r\n")
	for form, content := range map[string]string{
		"CRLF": crlf, "a BOM": "\uFEFF" + file.clean, "both, and no last newline": "\uFEFF" + strings.TrimSpace(crlf),
		"other indentation": strings.ReplaceAll(file.clean, "\n ", "\n     "),
	} {
		u.Equal(file.path+" with "+form, outcome(content), want)
	}

	refused := [][2]string{{u.encoded(utf16(), crlf), "not UTF-8"}, {u.encoded(charmap.Windows1252, file.clean), "not UTF-8"}}
	if head, isJSON := strings.CutSuffix(file.clean, "\n}\n"); isJSON {
		u.Equal(file.path+" with tabs", outcome(strings.ReplaceAll(file.clean, "\n ", "\n\t")), want)
		refused = append(refused,
			[2]string{strings.Replace(crlf, "{\r\n", "{\r\n// mine\r\n", 1), "line 2"},
			[2]string{head + ",}\n", "line 3"},
			[2]string{head + `,"x":` + strings.Repeat("[", 5000) + strings.Repeat("]", 5000) + "}", "over 64 deep"})
	}
	for _, c := range refused {
		u.Write(file.path, c[0])
		u.Contains(u.said(file.show), file.path, c[1])
		if file.rewrite != "" && (u.Run(words(file.rewrite)...).Status == 0 || u.Read(file.path) != c[0]) {
			u.t.Fatalf("%s was rewritten, although it is refused with %q", file.path, c[1])
		}
	}

	// Neither of these could be read to its end.
	u.check(os.Truncate(file.path, 1<<40))
	u.Contains(u.said(file.show), file.path, "limit of "+file.limit)
	u.Remove(file.path)
	u.check(syscall.Mkfifo(file.path, 0o600))
	u.Contains(u.said(file.show), file.path, "not a regular file")
	u.Remove(file.path)
}

func TestTheRegistryIsReadAsItWasSaved(t *testing.T) {
	u := newUser(t)
	root := u.Home + testuser.ConfigDir + "/"
	u.readsAsSaved(editedFile{
		path: root + "config.json", limit: "1 MiB", show: "config show", rewrite: "config set updateChecks false",
		clean: "{\n \"schemaVersion\": 3, \"defaultTarget\": null,\n \"projects\": {\"default\": {\"displayName\": \"Café\"}}\n}\n",
	})
	machines := editedFile{
		path: root + "machines.json", limit: "1 MiB", show: "machine list", rewrite: "machine disable Café --yes",
		clean: "{\n \"schemaVersion\": 1,\n \"machines\": {\"box\": {\"displayName\": \"Café\", \"sshTarget\": \"box.invalid\"}}\n}\n",
	}
	u.readsAsSaved(machines)
	u.Write(machines.path, strings.Replace(machines.clean, "é", "e\u0301", 1))
	u.Must(words(machines.rewrite)...)
}

func TestAWorkspaceIsReadAsItWasSaved(t *testing.T) {
	u := newUser(t)
	u.Must("up", "--port", u.FreePort())
	dir := u.alice("workspace create --tag r").Field("workspace.dir") + "/.alice/"
	const issue = " --workspace r --id a"
	clean := "---\ntitle: Café\nwhen:\n kind: every\n every: 1h\n---\n\nLäs\ndet\n"
	u.readsAsSaved(editedFile{
		path: dir + "issues/a.md", clean: clean, limit: "64 KiB", show: "exec alice issue show" + issue,
		rewrite: "exec alice issue update --status done" + issue,
	})
	u.Write(dir+"issues/a.md", clean)
	u.readsAsSaved(editedFile{
		path: dir + "issues/a.comments.json", limit: "4 MiB", show: "exec alice issue show" + issue,
		clean: "{\n \"version\": 1.0, \"issueId\": \"a\",\n \"comments\": [{\"id\": \"1\", \"author\": \"ada\", \"at\": \"now\", \"markdown\": \"Café\"}]\n}\n",
	})
	u.readsAsSaved(editedFile{
		path: dir + "workspace.json", limit: "64 KiB", show: "exec alice workspace list",
		clean: "{\n \"description\": \"d\",\n \"displayName\": \"Café\"\n}\n",
	})

	u.Write(dir+"issues/cafe\u0301.md", clean)
	u.alice("issue comment --workspace r --id café --body noted")
	u.Contains(u.Read(dir+"issues/cafe\u0301.comments.json"), "noted", "\"cafe\u0301\"")

	update := "exec alice issue update" + issue + " --body-file notes.md"
	u.Write(u.Home+"/notes.md", "\uFEFFLäs\r\nnu\r\n")
	u.Equal("the body", u.Must(words(update)...).Field("issue.body"), "Läs\nnu")
	for _, content := range []string{u.encoded(utf16(), "Läs"), "R\x00e\x00a\x00d\x00", u.encoded(charmap.Windows1252, "Läs")} {
		u.Write(u.Home+"/notes.md", content)
		u.Fails(2, "EUSAGE", words(update), "notes.md is not UTF-8")
	}
	u.check(os.Truncate(u.Home+"/notes.md", 1<<40))
	u.Fails(1, "ETOOLARGE", words(update), "2 MiB")

	u.Write(u.DefaultHome("data/inbox/read-state.json"), strings.Repeat("[", 32<<20))
	u.Contains(u.alice("inbox list").Stdout, "not a read state")
}

func TestPortsAreReadAsTheyWereSaved(t *testing.T) {
	u := newUser(t)
	file, port := u.DefaultHome("data/config/ports.json"), u.FreePort()
	u.Write(file, "\uFEFF{\r\n\t\"web\": "+port+".0\r\n}")
	u.Contains(u.Must("config", "show").Stdout, port)
	u.Contains(u.said("doctor"), "ports.json", "byte order mark")
	u.Write(file, u.encoded(utf16(), `{"web": `+port+"}"))
	u.Fails(1, "EPROJECTCONFIG", words("up"), "ports.json", "not UTF-8")
	u.Remove(file)
	u.check(syscall.Mkfifo(file, 0o600))
	u.Fails(1, "EPROJECTCONFIG", words("up"), "ports.json", "not a regular file")
	u.Contains(u.said("doctor"), "ports.json: not a regular file")
}

func TestSSHConfigurationInAnotherEncodingIsNamed(t *testing.T) {
	need.Program(t, "ssh")
	u := newUser(t)
	const config = "Host *\r\n  ProxyCommand false\r\n"
	for _, content := range []string{"\uFEFF" + config, u.encoded(utf16(), config)} {
		u.Write(u.SSHConfig, content)
		u.Fails(1, "ESSHCONFIG", words("machine add 127.0.0.1 --ssh-port "+u.FreePort()+" --label box --yes"), "line 1",
			"no byte order mark")
	}
}
