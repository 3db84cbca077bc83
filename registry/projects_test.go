package registry

import (
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/registry/file"
)

func TestCreateListRemove(t *testing.T) {
	f := newFixture(t, "")
	f.mkdir("~/disk")
	f.symlink("~/disk", "~/link")
	nano, err := f.CreateProject(t.Context(), api.CreateParams{Key: "a-nano", Home: "~/link/deep/nano", Product: api.ProductNano}, nil)
	noError(t, err)
	lab := f.create("lab")
	home := f.expand("~/disk/deep/nano")
	equal(t, nano, api.Project{
		ID: ProjectID(home), Key: "a-nano", DisplayName: "A Nano", Home: home,
		Port: 47331, PortAutomatic: true, Product: api.ProductNano, Available: true,
	})
	f.wantJSON("ROOT/config.json", `{"schemaVersion":2,"projects":{
		"a-nano":{"name":"a-nano","displayName":"A Nano","home":"~/disk/deep/nano","product":"nano"},
		"lab":{"name":"lab","displayName":"Lab","home":"~/.openalice-lab"}}}`)
	f.wantMode(home, 0o700)
	f.wantMode(stampPath(home), 0o600)
	f.wantJSON(stampPath(home), `{"version":1,"product":"nano"}`)
	f.wantJSON(home+"/workspace-setup.json", `{"schemaVersion":1,"pending":["chat","auto-quant","auto-prediction"]}`)

	projects, err := f.Projects(t.Context())
	noError(t, err)
	home = f.expand("~/.openalice")
	equal(t, projects, []api.Project{{
		ID: ProjectID(home), Key: "default", DisplayName: "Default AliceProject", Home: home,
		Port: 47331, PortAutomatic: true, Product: api.ProductTrader,
	}, nano, lab})

	noError(t, f.SetDefault(t.Context(), localPair("lab")))
	removed, err := f.RemoveProject(t.Context(), "lab", nil)
	noError(t, err)
	equal(t, removed, lab)
	equal(t, file.Exists(stampPath(lab.Home)), true)
	pair, _, err := f.Default(t.Context())
	noError(t, err)
	equal(t, pair, localPair("lab"))
	equal(t, f.create("lab"), lab)

	_, err = f.RemoveProject(t.Context(), "default", nil)
	f.wantError(err, fault.CodeUsage, "cannot be removed")
}

func TestCreateAdopts(t *testing.T) {
	for _, file := range []string{".DS_Store", "sealing.key", "state/alicectl.lock", "data/config/auth.json"} {
		f := newFixture(t, "")
		f.write("~/.openalice-lab/"+file, "kept")
		f.create("lab")
		equal(t, f.read("~/.openalice-lab/"+file), "kept")
	}

	f := newFixture(t, "")
	f.mkdir("~/.openalice-empty")
	f.wantMode(f.create("empty").Home, 0o700)
	f.write("~/.openalice-lab/sealing.key", "")
	f.write("~/.openalice-lab/workspace-setup.json", "half done")
	equal(t, f.read(f.create("lab").Home+"/workspace-setup.json"), "half done")
}

func TestRefusedCreationLeavesNothing(t *testing.T) {
	f := newFixture(t, schema3(`"projects":{"lab":{"home":"~/disk/lab"}}`))
	f.mkdir("~/disk/lab")
	f.symlink("~/disk/lab", "~/link")
	f.symlink("~/unmounted", "~/broken")
	f.write("~/photos/cat.jpg", "")
	f.write("~/trader/sealing.key", "")
	f.write(stampPath("~/nano"), `{"version":1,"product":"nano"}`)
	before := f.snapshot()
	for _, test := range []struct {
		params api.CreateParams
		code   fault.Code
		want   string
	}{
		{api.CreateParams{Key: "../x"}, fault.CodeUsage, "the project key"},
		{api.CreateParams{Key: "x", Product: "mega"}, fault.CodeUsage, "trader or nano"},
		{api.CreateParams{Key: "x", Home: "x"}, fault.CodeUsage, "must be absolute"},
		{api.CreateParams{Key: "default"}, fault.CodeConfig, "already exists"},
		{api.CreateParams{Key: "lab"}, fault.CodeConfig, "already exists"},
		{api.CreateParams{Key: "x", Home: "~/link"}, fault.CodeConfig, `the home of project "lab"`},
		{api.CreateParams{Key: "x", Home: "~/link/a/b"}, fault.CodeConfig, `the home of project "lab"`},
		{api.CreateParams{Key: "x", Home: "~/disk"}, fault.CodeConfig, `the home of project "lab"`},
		{api.CreateParams{Key: "x", Home: "~/.openalice/x"}, fault.CodeConfig, `the home of project "default"`},
		{api.CreateParams{Key: "x", Home: f.Root()}, fault.CodeConfig, "holds the Supervisor root"},
		{api.CreateParams{Key: "x", Home: "~/broken/x"}, fault.CodeConfig, "~/broken leads nowhere"},
		{api.CreateParams{Key: "x", Home: "~/photos"}, fault.CodeConfig, "neither empty nor an OpenAlice home"},
		{api.CreateParams{Key: "x", Home: "~/photos/cat.jpg"}, fault.CodeConfig, "not a directory"},
		{api.CreateParams{Key: "x", Home: "~/trader", RequireEmpty: true}, fault.CodeConfig, "is not empty"},
		{api.CreateParams{Key: "x", Home: "~/trader", Product: api.ProductNano}, fault.CodeConfig, "is a trader home"},
		{api.CreateParams{Key: "x", Home: "~/nano"}, fault.CodeConfig, "is a nano home"},
	} {
		_, err := f.CreateProject(t.Context(), test.params, nil)
		f.wantError(err, test.code, test.want)
		equal(t, f.snapshot(), before)
	}
	_, err := f.CreateProject(t.Context(), api.CreateParams{Key: "x", Home: "~/disk/lab2"}, nil)
	noError(t, err) // a common prefix is no overlap
}

func TestOverlapsCanBeMendedOneAtATime(t *testing.T) {
	f := newFixture(t, schema3(`"projects":{"a":{"home":"/srv/a"},"b":{"home":"/srv/a/b"},"c":{"home":"/srv/a"},"bare":{}}`))
	for _, key := range []string{"b", "c"} {
		_, err := f.Projects(t.Context())
		f.wantError(err, fault.CodeConfig, `projects "a" (/srv/a) and "`+key+`"`)
		_, err = f.RemoveProject(t.Context(), key, nil)
		noError(t, err)
	}
	projects, err := f.Projects(t.Context())
	noError(t, err)
	equal(t, projects[2], api.Project{Key: "bare", DisplayName: "Bare", Port: 47331, PortAutomatic: true, Product: api.ProductTrader})
}

func TestOverlapsAreFoundWhicheverComesFirst(t *testing.T) {
	for _, other := range []string{"~/in", "~/link/deep", "~/in/deep/er"} {
		f := newFixture(t, schema3(`"projects":{"a":{"home":"~/in/deep"},"b":{"home":"~/beside"},"c":{"home":"`+other+`"}}`))
		f.mkdir("~/in/deep")
		f.symlink("~/in", "~/link")
		_, err := f.Projects(t.Context())
		f.wantError(err, fault.CodeConfig, `projects "a" (~/in/deep) and "c"`)
	}
}

func TestReadProduct(t *testing.T) {
	f := newFixture(t, "")
	product, err := ReadProduct(f.expand("~/lab"))
	noError(t, err)
	equal(t, product, api.ProductTrader)
	for _, stamp := range []string{"", `{"version":1}`, `{"version":2,"product":"nano"}`, `{"version":1,"product":"mega"}`} {
		f.write(stampPath("~/lab"), stamp)
		_, err := ReadProduct(f.expand("~/lab"))
		f.wantError(err, fault.CodeProjectConfig, stampPath("~/lab"))
	}
}
