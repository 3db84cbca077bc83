package supervisor

import (
	"alicectl/agent/desired"
	"alicectl/agent/service"
)

// allWell reports whether every supervised project of this account is as it should be: stopped with
// down, or watched by a supervisor that has found nothing wrong. Whichever supervisor pings speaks for all.
func (s *supervisor) allWell() bool {
	if s.reporter.hasLastingIncident() {
		return false
	}
	all, err := service.AllRecords(s.project.machine.StateDir)
	if err != nil {
		return false
	}
	for _, records := range all {
		if desired.StaysDown(records) || !s.isSupervised(records) {
			continue
		}
		if report := records.LastReport(); !report.IsCurrent() || len(report.Incidents) > 0 {
			return false
		}
	}
	return true
}

// isSupervised is false for the records of a service that has been removed by hand.
func (s *supervisor) isSupervised(records service.Records) bool {
	_, installed := s.project.machine.Host().Installed(records.ProjectID())
	return installed || records.LastReport().IsCurrent()
}
