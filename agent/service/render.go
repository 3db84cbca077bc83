package service

import (
	"cmp"
	"fmt"
	"strings"

	"alicectl/agent/api"
)

// literal escapes %, which systemd takes for a specifier even inside quotes.
func literal(text string) string { return strings.ReplaceAll(text, "%", "%%") }

// quoted is one word of a directive that is split at spaces. A $ stays single:
// it is special only in a command's arguments, and those are our own words.
func quoted(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(literal(text)) + `"`
}

func renderUnit(s Spec) string {
	var unit strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&unit, format+"\n", args...) }
	system, target := s.Scope == api.SystemService, "default.target"

	line("[Unit]")
	line("Description=OpenAlice project %s", literal(cmp.Or(s.Project, "without a key")))
	if system { // a user's manager has no such target
		target = "multi-user.target"
		line("Wants=network-online.target")
		line("After=network-online.target")
	}
	line("RequiresMountsFor=%s", quoted(cmp.Or(s.Mount, s.Home)))

	line("\n[Service]")
	line("ExecStart=%s %s %s", quoted(s.Executable), api.RoleFlag, Role)
	if system {
		line("User=%s", s.User)
	}
	for _, variable := range s.environment() {
		line("Environment=%s", quoted(variable))
	}
	if s.Log != "" {
		line("StandardOutput=append:%s", literal(s.Log))
	}
	line("# alicectl ends the Runtime's own processes. Terminals that were detached live on.")
	line("KillMode=process")
	line("TimeoutStopSec=%d", stopSeconds)
	line("# The kernel's killing one process for memory is no reason to stop the rest.")
	line("OOMPolicy=continue")
	line("# Exit %d follows alicectl down, and %d a configuration error.", ExitDown, ExitConfig)
	line("Restart=always")
	line("RestartPreventExitStatus=%d %d", ExitDown, ExitConfig)
	line("SuccessExitStatus=%d", ExitTerminated)
	line("RestartSec=%d", restartSeconds)
	line("StartLimitInterval=0") // this spelling, in this section, is the one that every version reads

	line("\n[Install]")
	line("WantedBy=%s", target)
	return unit.String()
}

const xmlDeclaration = `<?xml version="1.0" encoding="UTF-8"?>` + "\n"

func renderPlist(s Spec) string {
	var plist strings.Builder
	line := func(format string, args ...any) { fmt.Fprintf(&plist, format+"\n", args...) }
	escape := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace
	text := func(indent, key, value string) {
		if value != "" {
			line("%s<key>%s</key><string>%s</string>", indent, key, escape(value))
		}
	}

	line(`<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">`)
	line("<plist version=\"1.0\">\n<dict>")
	text("  ", "Label", s.Name)
	line("  <key>ProgramArguments</key>\n  <array>")
	for _, argument := range []string{s.Executable, api.RoleFlag, Role} {
		line("    <string>%s</string>", escape(argument))
	}
	line("  </array>")
	if s.Scope == api.SystemService {
		text("  ", "UserName", s.User)
	}
	line("  <key>EnvironmentVariables</key>\n  <dict>")
	for _, variable := range s.environment() {
		name, value, _ := strings.Cut(variable, "=")
		text("    ", name, value)
	}
	line("  </dict>")
	text("  ", "StandardOutPath", s.Log)
	text("  ", "StandardErrorPath", s.Log)
	text("  ", "ProcessType", "Interactive") // any other is throttled
	line("  <key>RunAtLoad</key><true/>")
	line("  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>")
	line("  <key>AbandonProcessGroup</key><true/>")
	line("  <key>ThrottleInterval</key><integer>%d</integer>", restartSeconds)
	line("  <key>ExitTimeOut</key><integer>%d</integer>", stopSeconds)
	line("</dict>\n</plist>")
	return plist.String()
}
