package api

import (
	"fmt"
	"time"

	"alicectl/agent/api/fault"
)

// MethodDoctor examines a project and changes nothing.
const MethodDoctor Method[DoctorParams, Diagnosis] = "runtime.doctor"

// DoctorParams names the project to examine.
type DoctorParams struct {
	Selection Selection     `json:"selection"`
	Wait      time.Duration `json:"waitNanos,omitempty"`
	// HoldsDefault says that this machine is the origin, whose Default is the one that commands use.
	HoldsDefault bool `json:"holdsDefault,omitempty"`
}

// Diagnosis is what an agent found.
type Diagnosis struct {
	Status Status  `json:"status"`
	Checks []Check `json:"checks"`
}

// Verdict is how a check came out.
type Verdict string

// The verdicts. A check that could not run is unverified, which says nothing either way.
const (
	Pass       Verdict = "pass"
	Warn       Verdict = "warn"
	Fail       Verdict = "fail"
	Unverified Verdict = "unverified"
)

// Check is one finding: what was measured, and what to do about it.
type Check struct {
	ID      string  `json:"id"`
	Status  Verdict `json:"status"`
	Summary string  `json:"summary"`
	Detail  string  `json:"detail,omitempty"`
	fault.Advice
}

// Check is a finding with this verdict.
func (v Verdict) Check(id, format string, args ...any) Check {
	return Check{ID: id, Status: v, Summary: fmt.Sprintf(format, args...)}
}

// Because is a finding that an error describes, with that error's advice.
func (v Verdict) Because(id string, err error) Check {
	failure := fault.Explain(err)
	return Check{ID: id, Status: v, Summary: failure.Message, Advice: failure.Advice}
}

// WithDetail adds what else was seen.
func (c Check) WithDetail(detail string) Check {
	c.Detail = detail
	return c
}

// WithAdvice adds what to do.
func (c Check) WithAdvice(hint string, next ...fault.Action) Check {
	c.Advice = fault.Advice{Hint: hint, Next: next}
	return c
}
