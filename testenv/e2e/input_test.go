package e2e

import (
	"strings"
	"testing"

	"filippo.io/age"

	"alicectl/testenv/testuser"
)

// piped runs alicectl with text on its standard input.
func (u user) piped(input string, args ...string) testuser.Result {
	u.t.Helper()
	cmd := u.Command("alicectl", args...)
	cmd.Stdin = strings.NewReader(input)
	return u.StartCommand(cmd).Finish()
}

func TestEachRecipientOpensABackup(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	backup := words("project backup --output a.age")
	for _, name := range words("mine yours") {
		identity, err := age.GenerateX25519Identity()
		if err != nil {
			t.Fatal(err)
		}
		u.Write(u.Home+"/"+name, "\uFEFF"+identity.String()+"\r\n")
		backup = append(backup, "--recipient", identity.Recipient().String())
	}
	u.Must(backup...)
	u.Must(words("project restore a.age --verify --identity mine")...)
	u.Must(words("project restore a.age --verify --identity yours")...)
}

func TestAValueInAFileIsTakenAsItWasTyped(t *testing.T) {
	u := newUser(t)
	u.piped("\uFEFFsesame\r\n", words("config set env.TOKEN -")...)
	u.Equal("the setting", testuser.Field(u.Read(u.Home+testuser.ConfigDir+"/config.json"), "projects.default.alicectl.env.TOKEN"), "sesame")
	u.piped("\xff\xfe\xe9\x00\r\x00\n\x00", words("config set env.TOKEN -")...)
	u.Equal("the setting from UTF-16",
		testuser.Field(u.Read(u.Home+testuser.ConfigDir+"/config.json"), "projects.default.alicectl.env.TOKEN"), "é")
	u.Contains(u.piped(strings.Repeat("x", 64<<10+1), words("config set env.TOKEN -")...).Stderr, "64 KiB")

	u.Trader(1)
	u.Write(u.Home+"/empty", "\uFEFF\r\n")
	u.Fails(2, "EUSAGE", words("project backup --output a.age --passphrase-file empty"), "passphrase is empty")

	// The project is unknown, so a watch that accepts its URL ends before it could post.
	u.Write(u.Home+"/hook", "\uFEFFhttp://127.0.0.1:"+u.FreePort()+"/\r\n")
	u.Fails(1, "EPROJECTHOME", words("watch --project unknown --notify @hook"))
	u.Write(u.Home+"/hook", "http://127.0.0.1:"+u.FreePort()+"/"+strings.Repeat("x", 8<<10))
	u.Fails(2, "EUSAGE", words("watch --project unknown --notify @hook"), "8 KiB")
}

func TestExecIsCompletedFromALocalManifest(t *testing.T) {
	u := newUser(t)
	offered := func(line string) string {
		var found []string
		for candidate := range strings.Lines(u.piped("alicectl "+line, "__complete", "fish").Stdout) {
			found = append(found, strings.Fields(candidate)[0])
		}
		return strings.Join(found, " ")
	}
	u.Equal("the groups of a stopped project", offered("exec alice "), "")
	u.Must("up")
	_, link := u.AddMachine("box")
	connections := link.Accepted()
	for line, want := range map[string]string{
		"exec al":                               "alice alice-uta",
		"exec --mach":                           "--machine",
		"exec alice ":                           "inbox issue workspace",
		"exec alice:issue c":                    "comment create",
		"exec alice issue create --ti":          "--title",
		"exec alice issue create --mach":        "",
		"exec alice issue create --priority hi": "high",
		"exec alice issue create --body-file ":  ":files",
		"exec --project other alice ":           "",
		"exec --machine box alice ":             "",
	} {
		u.Equal("the completion of "+line, offered(line), want)
	}
	if link.Accepted() != connections {
		t.Fatal("completion used the network")
	}
}
