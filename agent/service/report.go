package service

import (
	"encoding/json"
	"os"
	"time"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

const (
	// reportLife is how long a report counts. A supervisor renews its report every few seconds.
	reportLife    = time.Minute
	maxReportSize = 1 << 20
)

// Report is what a supervisor has found wrong with its project.
type Report struct {
	Incidents []api.Incident `json:"incidents"`
	// At is when the supervisor last stood by it, or zero if there is no report. It is kept as the file's time.
	At time.Time `json:"-"`
}

// IsCurrent is false for the report of a supervisor that is frozen, has ended, or cannot write.
func (r Report) IsCurrent() bool { return time.Since(r.At).Abs() < reportLife }

// SaveReport replaces the report.
func (r Records) SaveReport(report Report) error {
	data, err := json.Marshal(report)
	if err != nil {
		return err
	}
	return file.WriteMode(r.path("report.json"), data, 0o600)
}

// RenewReport says that the saved report still holds.
func (r Records) RenewReport() error {
	return os.Chtimes(r.path("report.json"), time.Time{}, time.Now())
}

// LastReport is the zero Report if none can be read.
func (r Records) LastReport() Report {
	var report Report
	info, err := os.Stat(r.path("report.json"))
	data, readErr := file.Read(r.path("report.json"), maxReportSize)
	if err != nil || readErr != nil || json.Unmarshal(data, &report) != nil {
		return Report{}
	}
	report.At = info.ModTime()
	return report
}
