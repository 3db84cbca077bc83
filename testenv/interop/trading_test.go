//go:build linux

package interop

import (
	"errors"

	"alicectl/probe"
	"alicectl/testenv/webapi"
)

// site is the Web API of one running Runtime.
type site struct {
	w    world
	base string
}

// site finds the Runtime of the project that the selectors name, or of the Default.
func (w world) site(selectors ...string) site {
	w.t.Helper()
	status := w.Run(append([]string{"status", "--json"}, selectors...)...)
	return site{w, status.Field("result.status.endpoints.web")}
}

// ask makes a request of the Default's Runtime.
func (w world) ask(method, path, body string) string {
	w.t.Helper()
	return w.site().ask(method, path, body)
}

func (w world) addAccount(label string) string {
	w.t.Helper()
	return w.site().addAccount(label)
}

func (s site) api() webapi.Site { return webapi.Site{URL: s.base} }

// try returns the answer to a request, whatever its status.
func (s site) try(method, path, body string) (status int, answer string) {
	s.w.t.Helper()
	status, answer, err := s.api().Try(s.w.t.Context(), method, path, body)
	if err != nil {
		s.w.t.Fatal(err)
	}
	return status, answer
}

func (s site) listens() bool { return probe.Alice(s.w.t.Context(), s.base) == nil }

// ask is try for a request that must succeed.
func (s site) ask(method, path, body string) string {
	s.w.t.Helper()
	answer, err := s.api().Ask(s.w.t.Context(), method, path, body)
	if err != nil {
		s.w.t.Fatal(err)
	}
	return answer
}

// addAccount turns trading on with a new simulator account, and returns its id once UTA serves it.
func (s site) addAccount(label string) string {
	s.w.t.Helper()
	id, err := s.api().AddAccount(s.w.t.Context(), label)
	if err != nil {
		s.w.t.Fatal(err)
	}
	s.awaitAccount(id)
	return id
}

func (s site) awaitAccount(id string) {
	s.w.t.Helper()
	s.w.Until("UTA serves account "+id, func() bool { return s.api().Serves(s.w.t.Context(), id) })
}

// order posts an order for one share, with a message that the ledger keeps, and reports whether it was accepted.
func (s site) order(account, message string) bool {
	s.w.t.Helper()
	err := s.api().Order(s.w.t.Context(), account, message)
	if _, refused := errors.AsType[webapi.Refusal](err); refused {
		s.w.t.Logf("%s was refused: %v", message, err)
	} else if err != nil {
		s.w.t.Fatal(err)
	}
	return err == nil
}
