// Command soak runs random operations with the real programs, on throwaway
// machines on loopback, while it breaks their links, processes and disks. After
// each step it reads the files and the process table, and holds them to what
// the commands answered. docs/contributing/soak.md lists the promises that it checks.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"

	"alicectl/testenv/faketb"
	"alicectl/testenv/isolation"
	"alicectl/testenv/testuser"
)

type options struct {
	seed                 uint64
	operations, machines int
	drills, verbose      bool
	programs             string
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 0, "the seed of every choice; a random one if 0")
	flag.IntVar(&o.operations, "operations", 1000, "how many random operations to run")
	flag.IntVar(&o.machines, "machines", 3, "how many SSH machines to start, beside the local one")
	flag.BoolVar(&o.drills, "drills", true, "also try each kind of change on a full disk and a read-only one")
	flag.BoolVar(&o.verbose, "v", false, "print each step")
	flag.StringVar(&o.programs, "programs", "", "the `directory` of alicectl and alice-agent; they are built if it is not given")
	flag.Parse()
	if flag.NArg() > 0 || o.operations < 0 || o.machines < 1 || o.machines > maxMachines {
		fmt.Fprintf(os.Stderr, "soak: it takes only flags, 0 operations or more, and 1 to %d machines\n", maxMachines)
		os.Exit(2)
	}
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1e9)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	var status int
	err := faketb.Run(func(host *faketb.TB) { status = runSoak(ctx, host, o) })
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "soak:", err)
		status = 1
	}
	os.Exit(status)
}

// runSoak hands the work to an isolated copy of this program if it can, and returns the exit status.
func runSoak(ctx context.Context, host *faketb.TB, o options) int {
	host.Must(isolation.CheckPlatform())
	if o.programs == "" {
		o.programs = host.TempDir()
		host.Must(testuser.BuildAs(ctx, o.programs, testuser.Identity, "alicectl/cmd/alicectl", "alicectl/cmd/alice-agent"))
	}
	if isolation.IsInside() {
		if err := isolation.Enter(); err != nil {
			fmt.Fprintln(os.Stderr, "soak: setting up its namespaces:", err)
			return isolation.ExitNoPrivilege
		}
	} else if status, err := isolation.Run(ctx, os.Stdout, os.Stderr, "-seed", fmt.Sprint(o.seed), "-programs", o.programs); err == nil {
		return status
	} else {
		fmt.Printf("NOT TRIED: a full disk and a read-only one. They need a mount namespace, which takes root or user namespaces: %v\n",
			err)
	}
	newSoak(host, o, isolation.IsInside()).run(ctx)
	return 0
}
