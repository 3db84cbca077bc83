// Command alice-agent is the part of alicectl that runs on a remote machine.
// alicectl uploads it and starts it over SSH; nobody runs it by hand.
package main

import (
	"fmt"
	"os"

	"alicectl/agent"
	"alicectl/agent/api"
)

var identity string //nolint:gochecknoglobals // set by the linker

func main() {
	executable, err := os.Executable()
	switch args := os.Args[1:]; {
	case err != nil:
		fmt.Fprintln(os.Stderr, "alice-agent:", err)
		os.Exit(1)
	case len(args) == 2 && args[0] == api.RoleFlag:
		build := api.Build{Version: api.Release, Identity: identity}
		os.Exit(agent.RunRole(args[1], agent.Options{Environ: os.Environ(), Executable: executable, Build: build}))
	case len(args) == 1 && (args[0] == "version" || args[0] == "--version"):
		fmt.Println(api.Release)
	default:
		fmt.Fprintln(os.Stderr, "alice-agent: this program is started by alicectl, over SSH")
		os.Exit(2)
	}
}
