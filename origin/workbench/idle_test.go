package workbench_test

import (
	"testing"

	"alicectl/origin/workbench"
)

func TestWorkbenchAsksBeforeInterruptingAndHasABrake(t *testing.T) {
	u := newUser(t)
	u.Trader(1)
	u.Must("up", u.Checkout("app"), "--port", u.FreePort())
	guardian := u.Process("owner.pid")
	s := u.openWorkbench(workbench.Launch{})
	s.Await("› local/default")

	// Orders that cannot be read for want of a login are not waited for.
	u.Write(u.DefaultHome("fakealice-login"), "")
	s.Press("r")
	s.Send("y")
	s.AwaitBy(s.Glance, "Interrupt the project?", "is not idle")
	s.Send("n")
	s.Await("Restarting local/default failed")
	if !guardian.Alive() {
		t.Fatal("the project was restarted without a y")
	}
	s.Send("Enter")
	s.AwaitBy(s.Glance, "Interrupt the project?")
	s.Send("y")
	s.Await("local/default: restarted", "orders are dropped")
	s.Press("Esc")

	u.Remove(u.DefaultHome("fakealice-login"))
	u.Write(u.DefaultHome("fakealice-staged"), "")
	u.shows(s.Press("B"), "Brake local/default?")
	u.shows(s.Press("y"), "readonly, confirmed", "dropping 1 order", "dropped-orders", "positions and resting orders")
	u.Equal("the mode", u.Status("trading.mode"), "readonly")
}
