package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"filippo.io/age"

	"alicectl/agent/api"
	"alicectl/testenv/need"
	"alicectl/testenv/testuser"
)

func transferTo(machine, home string, more ...string) []string {
	return append(words("project transfer --from default --to-project lab --to-machine "+machine+" --to-home "+home), more...)
}

func TestTransferThereAndOnAndBack(t *testing.T) {
	need.Time(t)
	u := newUser(t)
	box, _ := u.AddMachine("box")
	far, _ := u.AddMachine("far")
	content := u.Trader(1 << 20)
	there := transferTo("box", box.Home+"/lab", "--yes")
	u.Must("up")

	before := u.Snapshot(box.Home + "/.local")
	plan := u.Run(transferTo("box", box.Home+"/lab", "--plan", "--json")...)
	u.Equal("the plan", strconv.Itoa(plan.Status)+plan.Field("plan.blockers.0.code")+
		plan.Field("plan.credentials.broker.count"), "1ESOURCERUNNING1")
	u.Equal("the plan of a stop", u.Must(transferTo("box", box.Home+"/lab", "--plan", "--stop-source", "--json")...).Field("plan.readyToApply"), "true")
	u.Contains(plan.Field("plan.portable.entries"), `"data/large"`)
	u.Equal("the destination", u.Snapshot(box.Home+"/.local"), before)
	u.Fails(1, "ETRANSFERBLOCKED", there, "--stop-source")
	u.Fails(1, "ETRANSFERBLOCKED", transferTo("box", box.Home+"/.openalice/lab", "--yes", "--stop-source"), "EDESTHOME")
	u.WantClass("running")

	first := u.Must(append(there, "--stop-source", "--json")...)
	u.Lacks(plan.Stdout+first.Stdout+first.Stderr+u.Read(box.Home+"/lab/data/config/accounts.json"), testuser.BrokerSecret)
	u.Fails(1, "ERETIRED", words("up"))
	u.Equal("the receipt", u.Must(append(there, "--json")...).Field("receipt"), first.Field("receipt"))
	u.Fails(1, "ETRANSFERBLOCKED", transferTo("far", far.Home+"/lab", "--yes"), "ERETIRED")
	u.Contains(u.Must("history").Stdout, "project transfer to box/lab", "sent, and retired")

	u.Must(words("project transfer --yes --from-machine box --from lab --to-machine far --to-project lab --to-home ~/lab")...)
	u.Fails(1, "ERETIRED", words("up --machine box --project lab"))
	back := u.Must(words(
		"project transfer --yes --keep-source --from far/lab --to-machine local --to-project back --to-home ~/back --name Back")...)
	u.Contains(back.Stdout, "NOT retired", "alicectl --project back up")
	u.Contains(u.Must(words("config show --machine far --project lab --json")...).Stdout, `"key":"retired","value":"false"`)
	if u.Read(u.Home+"/back/data/large") != content {
		t.Fatal("the file has changed on its way")
	}
	u.WantClass("absent", "--project", "back")
}

func TestTransferResumesAndHoldsTheSource(t *testing.T) {
	u := newUser(t)
	box, link := u.AddMachine("box")
	const size = 24 << 20
	content, command := u.Trader(size), transferTo("box", box.Home+"/lab", "--yes")
	staged := func() int64 {
		names, _ := filepath.Glob(box.Home + "/.alicectl-staging-*/home/data/large")
		if info, err := os.Stat(strings.Join(names, "")); err == nil {
			return info.Size()
		}
		return 0
	}
	link.CutAfter(size * 3 / 4)
	u.Fails(1, "ELINKLOST", command, "only what is missing")
	if exists(box.Home+"/lab") || staged() == 0 {
		t.Fatalf("after the cut, %d bytes are staged", staged())
	}

	// The destination's lock stalls an attempt at a known point, with the source held.
	stagings, _ := filepath.Glob(box.Home + "/.alicectl-staging-*")
	lock, err := os.Open(stagings[0] + "/lock")
	if err == nil {
		err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX)
	}
	if err != nil {
		t.Fatal(err)
	}
	stalled := func() *testuser.Job {
		job := u.Start(command...)
		u.Until("the source is held", func() bool {
			return strings.Contains(u.Run("status", "--json").Stdout, strconv.Itoa(job.Process.Pid))
		})
		return job
	}
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		job := stalled()
		if err := job.Process.Signal(signal); err != nil || job.Finish().Status == 0 {
			t.Fatalf("after %v: %v, %+v", signal, err, job.SoFar())
		}
	}
	job := stalled()
	for _, process := range u.Processes() {
		if process.Environ().Get("HOME") == box.Home && slices.Contains(process.Args(), api.RoleAgent) {
			_ = process.Signal(syscall.SIGKILL) // it may have ended with its fellows
		}
	}
	u.Contains(job.Finish().Stderr, "only what is missing")

	job, had, sent := stalled(), staged(), link.Sent()
	up := u.Start("up", "--json")
	u.Until("up waits its turn", func() bool { return strings.Contains(u.Must("history", "--json").Stdout, `"action":"up"`) })
	lock.Close()
	if done := job.Finish(); done.Status != 0 || link.Sent()-sent > size-had+1<<20 || u.Read(box.Home+"/lab/data/large") != content {
		t.Fatalf("%d bytes were there, and %d sent: %+v", had, link.Sent()-sent, done)
	}
	u.Equal("a start that waited", up.Finish().Field("error.code"), "ERETIRED")
}

func TestBackupAndRestore(t *testing.T) {
	u := newUser(t)
	u.AddMachine("box")
	content := u.Trader(1 << 20)
	identity, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	u.Write(u.Home+"/key", identity.String())
	backup := words("project backup --output a.age --recipient " + identity.Recipient().String())
	u.Must("up")
	pid := u.Status("owner.pid")
	u.Fails(2, "EUSAGE", words("project backup --output a.age"), "--no-encrypt")
	u.Fails(2, "EUSAGE", words("project backup --no-encrypt --output .openalice/a"), "inside")
	u.Contains(u.Must(append(backup, "--stop-source")...).Stdout, "running again")
	u.WantClass("running")
	if u.Status("owner.pid") == pid {
		t.Fatal("the Runtime was not stopped")
	}
	u.Fails(1, "ECONFLICT", backup, "already exists")

	u.Fails(1, "EBACKUPKEY", words("project restore a.age --verify"), "--identity")
	whole := u.Read(u.Home + "/a.age")
	u.Write(u.Home+"/short.age", whole[:len(whole)-1])
	const where = " --identity key --to-machine box --to-project lab --to-home ~/lab"
	u.Fails(1, "EBACKUP", words("project restore short.age"+where))
	u.Contains(u.Must(words("project restore a.age"+where)...).Stderr, "schedules are rewound", "a standby of local/default", "alicectl project promote box/lab")
	u.Fails(1, "EDESTPROJECT", words("project restore a.age"+where), "has been restored to")

	u.Must(words("project backup --machine box --project lab --no-encrypt --output b.tar.zst")...)
	u.Contains(u.Must(words("project restore b.tar.zst --verify")...).Stdout, "is whole")
	t.Run("standard tools open it", func(t *testing.T) {
		need.Program(t, "zstd")
		need.Program(t, "age")
		opened := u.StartCommand(u.Command("sh", "-ec",
			"age -d -i key a.age | zstd -dc | tar -xf -; zstd -dc b.tar.zst | tar -tf -")).Finish()
		if opened.Status != 0 || opened.Stderr != "" || !strings.Contains(opened.Stdout, "home/data/large") ||
			u.Read(u.Home+"/home/data/large") != content {
			t.Fatalf("%+v", opened)
		}
	})
}

func TestVariablesThatStayBehindAreNamedAndNeverShown(t *testing.T) {
	u := newUser(t)
	u.Write(u.DefaultHome("data/note"), "something to copy")
	u.Must("config", "set", "env.BROKER_KEY", testuser.BrokerSecret)
	u.Env = u.Env.With("OPENALICE_DESK", "night-desk")
	u.Must("up")
	u.Env = u.Env.Without("OPENALICE_DESK")
	plan := u.Run(transferTo("local", "~/lab", "--plan", "--without-credentials")...)
	backup := u.Must(words("project backup --stop-source --no-encrypt --output a.tar.zst")...)
	restore := u.Must(words("project restore a.tar.zst --to-project back --to-home ~/back")...)
	done := u.Must(transferTo("local", "~/lab", "--yes", "--stop-source", "--json")...)
	u.Contains(done.Field("plan.notes")+done.Field("plan.settings"), "not copied: OPENALICE_DESK;", "env.BROKER_KEY")
	u.Contains(plan.Stdout, ": BROKER_KEY, OPENALICE_DESK")
	u.Contains(backup.Stderr, "not in the backup: OPENALICE_DESK;")
	u.Contains(restore.Stderr, "not copied: OPENALICE_DESK;")
	u.Equal("the restored setting", u.savedSetting("back", "env.BROKER_KEY"), testuser.BrokerSecret)
	for _, result := range []testuser.Result{plan, backup, restore, done} {
		u.Lacks(result.Stdout+result.Stderr, testuser.BrokerSecret, "night-desk")
	}
}

func TestAnEmptyMountPointIsNeitherCopiedNorWrittenTo(t *testing.T) {
	u := newUser(t)
	u.Must("up", u.Checkout("app"))
	u.Must("down")
	u.Must("create", "alice-project", "--name", "other", "--home", "other", "--yes")
	u.Write(u.Home+"/other/data/config/ai-provider-manager.json", `{"credentials":{"a":{"vendor":"acme","apiKey":"k"}}}`)
	u.shell("mv .openalice unmounted; mkdir .openalice")
	for _, command := range [][]string{
		words("project backup --no-encrypt --output a.tar.zst"),
		words("project backup --no-encrypt --stop-source --output a.tar.zst"),
		transferTo("local", "~/lab", "--plan"),
		transferTo("local", "~/lab", "--yes"),
		words("project copy-ai-creds --from default --to other --yes"),
		words("project copy-ai-creds --from other --to default --yes"),
		words("logs"),
	} {
		u.Fails(2, "ESTOREDHOMEMISSING", command, "held OpenAlice's data")
	}
	u.shell("rmdir .openalice; test ! -e a.tar.zst; test ! -e lab")
}
