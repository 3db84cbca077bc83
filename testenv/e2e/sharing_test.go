package e2e

import (
	"testing"

	"alicectl/testenv/testuser"
)

const (
	configFile = testuser.ConfigDir + "/config.json"
	atSchema3  = `{"schemaVersion":3,"defaultTarget":null,"defaults":{"alicectl":{"env":{"TZ":"UTC"}}}}`
)

func TestDoctorSaysWhetherOpenAliceReadsTheConfiguration(t *testing.T) {
	u := newUser(t)
	u.Write(u.Home+configFile, atSchema3)
	u.doctor().finds("config.openalice", "pass", "no installed openalice")
	for _, release := range []struct{ version, verdict, says string }{
		{"0.95.0-beta", "pass", "reads schema 3"},
		{"0.94.1", "unverified", "may not read"},
		{"0.89.2-beta", "fail", "config downgrade --schema 1"},
		{"0.94.0", "fail", "alicectl config downgrade"},
	} {
		u.Release(u.DefaultHome(""), release.version, "00000000000000b1")
		u.doctor().finds("config.openalice", release.verdict, release.version, release.says)
	}
	u.Equal("the file", u.Read(u.Home+configFile), atSchema3)

	u.Contains(u.Must("config", "downgrade").Stdout, "from schema 3 to 2")
	u.doctor().finds("config.openalice", "pass").finds("config.default", "pass", "local/default")
	u.Contains(u.Must("config", "show").Stdout, "env.TZ")
	u.Contains(u.Must("config", "downgrade").Stdout, "Nothing to do")
	u.Fails(2, "EUSAGE", words("config downgrade --schema 3"))
}

func TestDoctorLooksAtBothEndsOfARemoteDefault(t *testing.T) {
	u := newUser(t)
	box, _ := u.AddMachine("box")
	u.Must("project", "use", "box/default")
	u.doctor().finds("config.default", "pass", "is not installed")
	u.Release(u.DefaultHome(""), "0.94.0", "00000000000000b1")
	u.doctor().finds("config.default", "warn", "alicectl acts on box/default and openalice on local/default", "project use local/default")

	u.Release(box.Home+"/.openalice", "0.94.0", "00000000000000b1")
	u.Write(box.Home+configFile, atSchema3)
	u.Write(u.Home+configFile, `{"schemaVersion":3,"defaultTarget":{"machine":"box","project":"default"}}`)
	u.doctor().
		finds("config.openalice", "fail", box.Home, "--machine box").
		finds("origin.openalice", "fail", u.Home, `"alicectl config downgrade"`)

	u.Equal("the schema", u.Must("config", "downgrade", "--machine", "box", "--json").Field("result.to"), "2")
	u.doctor().finds("config.openalice", "pass").finds("origin.openalice", "fail")
	u.Must("config", "downgrade")
	u.doctor().finds("origin.openalice", "pass").finds("config.default", "warn", "box/default")
}
