package transfer

import (
	"time"

	"alicectl/agent/api"
)

const meterInterval = 100 * time.Millisecond

// meter reports progress a few times a second, and at the end.
type meter struct {
	api.Progress
	watch api.Watcher
	// began is when bytes began to move, and base how many were there by then.
	began, told time.Time
	base        int64
}

func newMeter(watch api.Watcher, totals api.Totals) meter {
	return meter{watch: watch, Progress: api.Progress{TotalFiles: totals.Files, TotalBytes: totals.Bytes}}
}

func (m *meter) fileDone() {
	m.Files++
	m.add(0)
}

func (m *meter) add(bytes int64) {
	now := time.Now()
	m.Bytes += bytes
	if m.began.IsZero() {
		m.began, m.base = now, m.Bytes
	}
	if now.Sub(m.told) < meterInterval && m.Files < m.TotalFiles {
		return
	}
	if elapsed, moved := now.Sub(m.began), m.Bytes-m.base; elapsed >= meterInterval && moved > 0 {
		rate := float64(moved) / elapsed.Seconds()
		m.BytesPerSecond = int64(rate)
		m.Left = time.Duration(float64(m.TotalBytes-m.Bytes) / rate * float64(time.Second))
	}
	m.told = now
	m.watch.Send(api.Event{Kind: api.EventTransfer, Transfer: &api.TransferEvent{Progress: new(m.Progress)}})
}
