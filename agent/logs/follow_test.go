package logs

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// viewer follows a log as the origin would, on synctest's clock.
type viewer struct {
	t     *testing.T
	home  string
	query api.LogQuery
	stop  func()

	mu      sync.Mutex
	cursor  *api.LogCursor
	batches []api.LogBatch
}

// view runs a test twice: with one follower, and with one that is away between any two looks.
func view(t *testing.T, q api.LogQuery, contents []string, test func(*testing.T, *viewer, func() news)) {
	for _, mode := range []string{"connected", "reconnecting"} {
		t.Run(mode, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				v := &viewer{t: t, home: homeWith(t, contents...), query: q}
				defer v.disconnect()
				test(t, v, func() news {
					if mode == "reconnecting" {
						defer v.disconnect()
					}
					return v.look()
				})
			})
		})
	}
}

func (v *viewer) connect() {
	ctx, cancel := context.WithCancel(v.t.Context())
	ended, from := make(chan error, 1), v.cursor
	go func() {
		ended <- Follow(ctx, v.home, v.query, noSecrets, from, func(batch api.LogBatch) {
			v.mu.Lock()
			defer v.mu.Unlock()
			v.batches, v.cursor = append(v.batches, batch), &batch.Cursor
		})
	}()
	v.stop = func() { cancel(); must(v.t, <-ended) }
}

func (v *viewer) disconnect() {
	if v.stop != nil {
		v.stop()
		v.stop = nil
	}
}

// news is what a viewer was told since it last looked.
type news struct {
	Lines []string
	Gap   bool
}

func lines(texts ...string) news { return news{Lines: texts} }

func (v *viewer) look() news {
	if v.stop == nil {
		v.connect()
	}
	<-time.After(pollInterval)
	synctest.Wait()
	v.mu.Lock()
	defer v.mu.Unlock()
	var n news
	for _, batch := range v.batches {
		n.Lines, n.Gap = append(n.Lines, textsOf(batch.Entries)...), n.Gap || batch.Gap
	}
	v.batches = nil
	return n
}

func (v *viewer) log(text string) { appendTo(v.t, Path(v.home), text) }

func TestFollowStartsWithTheLastFinishedLines(t *testing.T) {
	view(t, api.LogQuery{Lines: 2}, []string{"c\npassw", "a\nb\n"}, func(t *testing.T, v *viewer, look func() news) {
		equal(t, look(), lines("b", "c"))
		v.log("ord=ab")
		equal(t, look(), lines())
		v.log("c\nd\ne\n")
		equal(t, look(), lines("password="+redacted, "d", "e"))
	})
}

func TestFollowWaitsForALog(t *testing.T) {
	view(t, api.LogQuery{Lines: 1}, nil, func(t *testing.T, v *viewer, look func() news) {
		equal(t, look(), lines())
		v.log("a\nb\n")
		rotate(t, v.home)
		v.log("c\n")
		equal(t, look(), lines("a", "b", "c"))
	})
}

func TestFollowThroughRotations(t *testing.T) {
	view(t, api.LogQuery{}, []string{"a\n"}, func(t *testing.T, v *viewer, look func() news) {
		equal(t, look(), lines("a"))
		for _, text := range []string{"b\n", "c\nunfinished", "d\n"} {
			v.log(text)
			rotate(t, v.home)
		}
		v.log("")
		equal(t, look(), lines("b", "c", "unfinished", "d"))

		appendTo(t, numbered(v.home, 1), "still on the old file\n")
		equal(t, look(), lines("still on the old file"))
		v.log("e\n")
		equal(t, look(), lines("e"))
	})
}

func TestFollowThroughRotationByCopy(t *testing.T) {
	view(t, api.LogQuery{}, []string{"a\n"}, func(t *testing.T, v *viewer, look func() news) {
		equal(t, look(), lines("a"))
		appendTo(t, numbered(v.home, 1), "a\nb\n")
		must(t, os.Truncate(Path(v.home), 0))
		v.log("c\n")
		equal(t, look(), lines("b", "c"))
	})
}

func TestFollowThroughTruncation(t *testing.T) {
	view(t, api.LogQuery{}, []string{"a\n", "old\n"}, func(t *testing.T, v *viewer, look func() news) {
		equal(t, look(), lines("old", "a"))
		must(t, os.Truncate(Path(v.home), 0))
		equal(t, look(), news{Gap: true})
		v.log("b\n")
		equal(t, look(), lines("b"))

		must(t, os.WriteFile(Path(v.home), []byte("c\nlonger\n"), 0o600))
		equal(t, look(), news{Lines: []string{"c", "longer"}, Gap: true})
		must(t, os.Remove(Path(v.home)))
		v.log("d\nanother\n")
		equal(t, look(), news{Lines: []string{"d", "another"}, Gap: true})
	})
}

func TestFollowSaysWhenLinesWereRotatedAway(t *testing.T) {
	view(t, api.LogQuery{}, []string{"a\n", "old\n"}, func(t *testing.T, v *viewer, look func() news) {
		look()
		for i := range 12 {
			rotate(t, v.home)
			v.log(fmt.Sprintln(i))
		}
		equal(t, look(), news{Lines: strings.Fields("2 3 4 5 6 7 8 9 10 11"), Gap: true})
	})
}

func TestFollowRemembersWhatMakesALineSecret(t *testing.T) {
	view(t, api.LogQuery{}, []string{banner}, func(t *testing.T, v *viewer, look func() news) {
		look()
		v.log(adminToken + "\n" + keyBegin + "\n")
		equal(t, look(), lines(redacted, keyBegin))
		rotate(t, v.home)
		v.log(keyRow + "\n")
		equal(t, look(), lines(redacted))
	})
}

func TestFollowFiltersAStackThatArrivesLate(t *testing.T) {
	view(t, api.LogQuery{Component: "uta"}, []string{"[web] a\n[uta] Error: b\n"}, func(t *testing.T, v *viewer, look func() news) {
		equal(t, look(), lines("[uta] Error: b"))
		v.log("  at c\n[web] d\n")
		equal(t, look(), lines("  at c"))
	})
}

func TestFollowLongLinesAndBacklogs(t *testing.T) {
	view(t, api.LogQuery{}, nil, func(t *testing.T, v *viewer, look func() news) {
		look()
		v.log(strings.Repeat("x", 300_000))
		equal(t, look(), lines())
		v.log("\n" + strings.Repeat("y", 2*batchBytes+1))
		equal(t, look(), lines(strings.Repeat("x", shownBytes)+cutMark))

		want := lines(headlessLine)
		for i := range api.MaxLogLines + 10 {
			want.Lines = append(want.Lines, fmt.Sprint(i))
		}
		v.log("\n" + strings.Join(want.Lines[1:], "\n") + "\n")
		equal(t, look(), want)
	})
}

func TestFollowLosesAndDoublesNothing(t *testing.T) {
	view(t, api.LogQuery{}, nil, func(t *testing.T, v *viewer, look func() news) {
		r := rand.New(rand.NewPCG(5, 6))
		got, want := look(), lines()
		lookAgain := func() {
			n := look()
			got.Lines, got.Gap = append(got.Lines, n.Lines...), got.Gap || n.Gap
		}
		for i := range 300 {
			want.Lines = append(want.Lines, fmt.Sprint("line ", i))
			text := fmt.Sprintln("line", i)
			cut := r.IntN(len(text) + 1)
			v.log(text[:cut])
			if i%8 == 0 || r.IntN(4) == 0 {
				lookAgain()
			}
			v.log(text[cut:])
			if r.IntN(3) == 0 {
				rotate(t, v.home)
			}
		}
		lookAgain()
		equal(t, got, want)
	})
}

func TestFollowRacesAWriterThatRotates(t *testing.T) {
	home := t.TempDir()
	var want, got []string
	for i := range 900 {
		want = append(want, fmt.Sprint("line ", i))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		for i, text := range want {
			if i%100 == 0 {
				rotate(t, home)
			}
			appendTo(t, Path(home), text+"\n")
		}
	})
	f := follower{home: home, secrets: noSecrets, cursor: &cursor{}, emit: func(batch api.LogBatch) {
		equal(t, batch.Warnings, nil)
		got = append(got, textsOf(batch.Entries)...)
	}}
	f.filter, _ = newFilter(api.LogQuery{})
	for len(got) < len(want) && ctx.Err() == nil {
		must(t, f.catchUp(ctx))
	}
	equal(t, got, want)
}

func TestCursorSaysNothingOfASecret(t *testing.T) {
	digestOf := func(text string) uint64 {
		s, err := takeSnapshot(homeWith(t, text))
		must(t, err)
		defer s.close()
		c, err := cursorAt(s.newest(), int64(len(text)))
		must(t, err)
		return c.At.Digest
	}
	equal(t, digestOf("password=abc\n"), digestOf("password=xyz\n"))
	equal(t, digestOf("user=abc\n") == digestOf("user=xyz\n"), false)
}

func TestFollowRefusesAForeignCursor(t *testing.T) {
	for _, from := range []api.LogCursor{"", "not a cursor", cursor{At: logPosition{Offset: -1}}.encode()} {
		equal(t, fault.CodeOf(Follow(t.Context(), t.TempDir(), api.LogQuery{}, noSecrets, &from, nil)), fault.CodeUsage)
	}
}
