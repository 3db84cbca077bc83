package bench

import (
	"context"
	"flag"
	"fmt"
	"os"
	"testing"

	"alicectl/testenv/isolation"
)

// releaseVariable names an unpacked release of the real OpenAlice.
const releaseVariable = "OPENALICE_RELEASE"

// TestMain moves benchmarks that have the real OpenAlice to where there is only loopback, since it calls out.
func TestMain(m *testing.M) {
	flag.Parse()
	var status int
	var err error
	switch {
	case os.Getenv(releaseVariable) == "" || flag.Lookup("test.bench").Value.String() == "":
		status = m.Run()
	case !isolation.IsInside():
		status, err = isolation.Run(context.Background(), os.Stdout, os.Stderr)
	default:
		if err = isolation.Enter(); err == nil {
			status = m.Run()
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}
