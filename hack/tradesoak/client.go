package main

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"alicectl/probe"
	"alicectl/testenv/webapi"
)

const (
	// tick is how often the process table is read.
	tick = 200 * time.Millisecond
	// The account that a step is about gets orders faster. OpenAlice writes the whole ledger for each.
	ticksPerBusyOrder = 2
	ticksPerIdleOrder = 14
	// orderTimeout is longer than Alice waits for UTA.
	orderTimeout = 45 * time.Second
)

// runClient places orders, and watches the processes, until ctx ends. It goes by the process table and not by what
// alicectl says, and offers orders to every Alice that runs: a standby's and a retired project's too.
func (s *soak) runClient(ctx context.Context) {
	var orders sync.WaitGroup
	defer orders.Wait()
	var waiting sync.Map // the projects that have yet to answer an order
	for ticks := 0; probe.Pause(ctx, tick) == nil; ticks++ {
		for r, alice := range s.sample(ticks) {
			if _, isWaiting := waiting.LoadOrStore(r, true); !isWaiting {
				orders.Go(func() {
					defer waiting.Delete(r)
					s.place(ctx, r, alice.site())
				})
			}
		}
	}
}

func (s *soak) place(ctx context.Context, r *replica, site webapi.Site) {
	ctx, cancel := context.WithTimeout(ctx, orderTimeout)
	defer cancel()
	o := s.newOrder(r)
	err := site.Order(ctx, r.account.id, o.message())
	s.noteAnswer(o, err)
	if refusal, ok := errors.AsType[webapi.Refusal](err); ok && strings.Contains(refusal.Answer, "awaiting approval") {
		_ = site.RejectPending(ctx, r.account.id) // the next order finds out
	}
}

// sample checks the process table, and returns the Alices that are due an order. It holds the
// lock while it reads the table, so that what it finds is compared with what was expected then.
func (s *soak) sample(ticks int) map[*replica]process {
	s.mu.Lock()
	defer s.mu.Unlock()
	table := s.table.read()
	due := map[*replica]process{}
	utas := map[*account]processList{}
	for _, r := range s.replicas {
		if r.account.active == nil { // it is still being opened
			continue
		}
		runtime := table.of(r).runtime()
		if r.want == stopped && len(runtime) > 0 {
			s.note(checkStaysStopped, "%s should be stopped, and runs %s", r, runtime)
		}
		isDue := ticks%ticksPerIdleOrder == 0 || (s.busy == r.account && ticks%ticksPerBusyOrder == 0) || r.tradedAt.Before(r.askedAt)
		if alices := runtime.as(roleAlice); len(alices) > 0 && isDue {
			due[r] = alices[0]
		}
		utas[r.account] = append(utas[r.account], runtime.as(roleUTA)...)
		r.noteTear()
	}
	for a, list := range utas {
		// The table is not of one instant, so the first may have ended before the second began.
		if len(list) > 1 && !a.split && len(list.where(process.Alive)) > 1 {
			s.note(checkOneUTA, "account %s has UTAs in %s and %s: %s", a.name, list[0].home, list[1].home, list)
		}
	}
	return due
}

// noteTear looks only at the ledger's end, which a write that is cut short leaves missing, or as zeros.
func (r *replica) noteTear() {
	const wholeEnd = "\n}"
	file, err := os.Open(r.ledgerFile())
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.Seek(-int64(len(wholeEnd)), io.SeekEnd) // a file that is too short is read from its start
	if end, _ := io.ReadAll(file); string(end) != wholeEnd {
		r.tornAt = time.Now()
	}
}
