package api

import "time"

const meterInterval = 100 * time.Millisecond

// Meter reports progress a few times a second, and at the end.
type Meter struct {
	Progress
	watch Watcher
	// began is when bytes began to move, and base how many were there by then.
	began, told time.Time
	base        int64
}

// NewMeter counts towards totals, which have no Files if the work is one stream.
func NewMeter(watch Watcher, totals Totals) Meter {
	return Meter{watch: watch, Progress: Progress{TotalFiles: totals.Files, TotalBytes: totals.Bytes}}
}

// FileDone counts one file.
func (m *Meter) FileDone() {
	m.Files++
	m.Add(0)
}

// Write counts the bytes, and drops them.
func (m *Meter) Write(p []byte) (int, error) {
	m.Add(int64(len(p)))
	return len(p), nil
}

// Add counts bytes that have moved.
func (m *Meter) Add(bytes int64) {
	now := time.Now()
	m.Bytes += bytes
	if m.began.IsZero() {
		m.began, m.base = now, m.Bytes
	}
	finished := m.Files >= m.TotalFiles && m.Bytes == m.TotalBytes
	if now.Sub(m.told) < meterInterval && !finished {
		return
	}
	if elapsed, moved := now.Sub(m.began), m.Bytes-m.base; elapsed >= meterInterval && moved > 0 {
		rate := float64(moved) / elapsed.Seconds()
		m.BytesPerSecond = int64(rate)
		m.Left = time.Duration(float64(max(m.TotalBytes-m.Bytes, 0)) / rate * float64(time.Second))
	}
	m.told = now
	if m.TotalFiles > 0 { // a home that is in use may outgrow its totals
		m.TotalFiles, m.TotalBytes = max(m.TotalFiles, m.Files), max(m.TotalBytes, m.Bytes)
	}
	m.watch.Send(Event{Kind: EventTransfer, Transfer: &TransferEvent{Progress: new(m.Progress)}})
}
