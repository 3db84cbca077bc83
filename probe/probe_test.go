package probe

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAJumpOfTheWallClockIsASleep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var slept, wakes atomic.Int64
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		go OnWake(ctx, time.Second, func() time.Time { return time.Now().Add(time.Duration(slept.Load())) }, func() { wakes.Add(1) })
		for _, step := range []struct {
			jump time.Duration
			want int64
		}{{0, 0}, {2 * time.Second, 0}, {time.Hour, 1}, {0, 1}, {-time.Hour, 1}} {
			slept.Add(int64(step.jump))
			time.Sleep(time.Minute + time.Millisecond)
			if got := wakes.Load(); got != step.want {
				t.Fatalf("after a jump of %s there were %d wakes, want %d", step.jump, got, step.want)
			}
		}
	})
}

func TestProjectIDIsEmptyUnlessTheRuntimeSays(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{{200, `{"project":{"id":"p"}}`, "p"}, {200, "<!doctype html>", ""}, {401, `{"project":{"id":"p"}}`, ""}, {404, "", ""}} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		}))
		if got, err := ProjectID(t.Context(), direct(), server.URL); got != c.want || err != nil {
			t.Errorf("%d %s gives %q (%v), want %q", c.status, c.body, got, err, c.want)
		}
		server.Close()
	}
}
