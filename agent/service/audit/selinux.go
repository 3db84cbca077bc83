package audit

import (
	"strings"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/service"
)

// selinux is what decides whether SELinux lets the system's manager run a unit. An account's own manager is not confined.
type selinux struct {
	applies, enforcing bool
	// programType is "" if the program's label cannot be read.
	programType   string
	programInHome bool
}

func probeSELinux(host service.Host, d service.Definition, userHome string) selinux {
	enabled, enforcing := host.SELinux()
	if !enabled || d.Scope != api.SystemService {
		return selinux{}
	}
	return selinux{
		applies: true, enforcing: enforcing, programType: service.SELinuxType(d.Program),
		programInHome: isWithin(d.Program, userHome) || isWithin(d.Program, host.UserHome) || isWithin(d.Program, "/home"),
	}
}

func (s selinux) judge(d service.Definition) []finding {
	if !s.applies {
		return nil
	}
	findings := []finding{s.judgeProgram(api.Printable(d.Program))}
	if s.enforcing && d.Log != "" && !isWithin(d.Log, "/var/log") {
		findings = append(findings, unverified("selinux_unverified", "SELinux may forbid systemd to open %s", api.Printable(d.Log)).
			doubting(crash|reboot).advise("keep the log under /var/log, or in the journal"))
	}
	return findings
}

func (s selinux) judgeProgram(program string) finding {
	const remedy = "print the unit again, which puts the program in /usr/local/bin"
	again := fault.OnProject("service", "print", "--scope", "system")
	forbidden := strings.HasSuffix(s.programType, "home_t") || strings.HasSuffix(s.programType, "tmp_t") ||
		(s.programType == "" && s.programInHome)
	switch {
	case forbidden && s.enforcing:
		return critical("selinux_denies_program", "SELinux forbids systemd to run %s, a file of a home or temporary directory", program).
			denying(crash|reboot).advise(remedy, again)
	case forbidden:
		return warning("selinux_denies_program", "SELinux is permissive now; once it enforces, systemd cannot run %s", program).
			doubting(reboot).advise(remedy, again)
	case s.programType == "bin_t", s.programType == "usr_t", s.programType == "shell_exec_t":
		return passed("selinux_allows_program", "%s has the SELinux type %s, which systemd may run", program, s.programType)
	default:
		return unverified("selinux_unverified", "whether SELinux lets systemd run %s is not known; the type bin_t would", program).
			doubting(crash|reboot).advise(remedy, again)
	}
}
