// Command tradesoak runs the real OpenAlice on three machines, under supervisors, while a client places numbered
// orders on simulator accounts. Seeded random operations meet cut links, killed and frozen processes and full disks.
// After each step it holds the ledgers, the process table, OpenAlice's answers and the alerts to a model of its own.
// docs/contributing/soak.md lists the promises that it checks.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"alicectl/testenv/faketb"
	"alicectl/testenv/isolation"
	"alicectl/testenv/testuser"
)

const releaseVariable = "OPENALICE_RELEASE"

type options struct {
	seed            uint64
	steps           int
	tour, verbose   bool
	only, plant     string
	patience, limit time.Duration
	programs        string
	evidence        string
}

func main() {
	var o options
	flag.Uint64Var(&o.seed, "seed", 0, "the seed of every choice; a random one if 0")
	flag.IntVar(&o.steps, "steps", 100, "how many steps to take, at least")
	flag.DurationVar(&o.limit, "for", 0, "begin no scenario after this long, even if steps are left")
	flag.BoolVar(&o.tour, "tour", false, "instead of -steps, do each main operation once")
	flag.StringVar(&o.only, "only", "", "draw only these `scenarios`, split by commas: "+strings.Join(scenarioNames(), ", "))
	flag.StringVar(&o.plant, "plant", "", "break a promise on purpose, and succeed only if its check sees that. The `name` is all, or one of "+
		strings.Join(plantNames(), ", "))
	flag.DurationVar(&o.patience, "patience", 2*time.Minute, "how long a project has to trade again or raise an alert")
	flag.BoolVar(&o.verbose, "v", false, "print each step")
	flag.StringVar(&o.programs, "programs", "", "the `directory` of alicectl and alice-agent; they are built if it is not given")
	flag.StringVar(&o.evidence, "evidence", "", "after a failure, copy the machines' files into this `directory`")
	flag.Parse()
	if err := o.check(); err != nil {
		fmt.Fprintln(os.Stderr, "tradesoak:", err)
		os.Exit(2)
	}
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1e9)
	}

	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP)
	var status int
	err := faketb.Run(func(host *faketb.TB) { status = run(ctx, host, o) })
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "tradesoak:", err)
		status = 1
	}
	os.Exit(status)
}

func (o options) check() error {
	_, isPlant := findPlant(o.plant)
	_, err := chooseScenarios(o.only)
	switch {
	case flag.NArg() > 0 || o.steps < 0 || o.patience <= 0:
		return errors.New("it takes only flags, 0 steps or more, and some patience")
	case os.Getenv(releaseVariable) == "":
		return errors.New(releaseVariable + " must name an unpacked release of OpenAlice; make soak-trading sees to that")
	case o.plant != "" && o.plant != everyPlant && !isPlant:
		return fmt.Errorf("there is no plant %q; -help lists them", o.plant)
	}
	return err
}

// run hands the work to an isolated copy of this program, since OpenAlice must have no network. It returns the exit status.
func run(ctx context.Context, host *faketb.TB, o options) int {
	host.Must(isolation.CheckPlatform())
	if isolation.IsInside() {
		if err := isolation.Enter(); err != nil {
			fmt.Fprintln(os.Stderr, "tradesoak: setting up its namespaces:", err)
			return isolation.ExitNoPrivilege
		}
		newSoak(ctx, host, o).run(ctx)
		return 0
	}
	if o.programs == "" {
		o.programs = host.TempDir()
		host.Must(testuser.BuildAs(ctx, o.programs, testuser.Identity, "alicectl/cmd/alicectl", "alicectl/cmd/alice-agent"))
	}
	args := []string{"-seed", fmt.Sprint(o.seed), "-programs", o.programs}
	if o.plant == everyPlant {
		host.Must(runPlants(ctx, args))
		return 0
	}
	status, err := isolation.Run(ctx, os.Stdout, os.Stderr, args...)
	if err != nil {
		host.Fatalf("it needs mount and network namespaces, which take root or user namespaces: %v", err)
	}
	return status
}
