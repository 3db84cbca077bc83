package origin

import (
	"context"
	"io"
	"os"
	"strings"
	"testing"

	"alicectl/agent"
	"alicectl/agent/api"
)

func TestAReadOnlyOriginSendsNothingButReadings(t *testing.T) {
	home := t.TempDir()
	environ := []string{"HOME=" + home, "PATH=/usr/bin:/bin"}
	o, err := New(Options{Environ: environ, ReadOnly: true, ServeLocal: func(pipe io.ReadWriteCloser) error {
		local, _ := agent.New(agent.Options{Environ: environ})
		return local.Serve(context.Background(), pipe)
	}})
	if err != nil {
		t.Fatal(err)
	}
	defer o.Close()
	ctx, target := t.Context(), Target{Machine: Local(), Selection: api.Selection{Project: api.DefaultProject}}
	contact, err := o.Greet(ctx, Local(), nil)
	if err != nil {
		t.Fatal(err)
	}
	var passed []string
	for _, method := range contact.Hello.Capabilities {
		_, err := Ask(ctx, o, Local(), api.Method[api.None, api.None](method), api.None{}, 0, nil)
		if !isRefusedAsReadOnly(err) {
			passed = append(passed, method)
		}
	}
	const reads = "agent.hello backup.list config.sharing history.list logs.read machine.inventory project.list runtime.doctor runtime.status"
	if got := strings.Join(passed, " "); got != reads {
		t.Errorf("these were sent: %s", got)
	}

	failures := map[string]error{}
	_, failures["change"] = Change(ctx, o, Local(), api.MethodDown, api.StopParams{}, 0, NewOperationID(), nil)
	_, failures["clean"] = o.Clean(ctx, Local(), nil)
	_, failures["shell"] = o.OpenShell(ctx, target, api.ShellParams{}, nil)
	_, failures["session"] = o.Session(ctx, Local(), nil)
	_, failures["link"] = o.ReadyLink(ctx, Local(), nil)
	_, _, failures["use"] = o.Use(ctx, target, nil)
	for name, err := range failures {
		if !isRefusedAsReadOnly(err) {
			t.Errorf("%s: %v", name, err)
		}
	}
	if written, _ := os.ReadDir(home); len(written) > 0 {
		t.Errorf("it wrote %v", written)
	}
}

func isRefusedAsReadOnly(err error) bool {
	return err != nil && strings.Contains(err.Error(), "this process only reads")
}
