package link_test

import (
	"errors"
	"io"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/link"
)

func TestLocalCloseReturnsWhatTheAgentDoes(t *testing.T) {
	t.Parallel()
	last := errors.New("the agent's last word")
	opened, err := link.Local(func(pipe io.ReadWriteCloser) error { return errors.Join(serve(pipe), last) })
	must(t, err)
	wantEcho(t, opened, "hello")
	if err := opened.Close(); !errors.Is(err, last) {
		t.Errorf("Close returned %v", err)
	}
}

func TestLocalAgentThatNeverServes(t *testing.T) {
	t.Parallel()
	opened, err := link.Local(func(io.ReadWriteCloser) error { return nil })
	must(t, err)
	defer opened.Close()
	_, err = api.Call(t.Context(), opened, methodEcho, "hello", api.CallOptions{})
	wantError(t, err, fault.CodeAgentStart)
	<-opened.Done()
}
