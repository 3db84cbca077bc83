package proc

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

const tetheredVariable = "ALICECTL_TEST_TETHERED"

func TestATetheredProcessEndsWithItsKilledHolder(t *testing.T) {
	t.Parallel()
	if pid, _ := strconv.Atoi(os.Getenv(tetheredVariable)); pid != 0 {
		release, err := Tether(t.Context(), pid)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Println("tethered")
		_, _ = io.Copy(io.Discard, os.Stdin)
		release()
		return
	}
	for want, killsHolder := range map[syscall.Signal]bool{syscall.SIGTERM: true, syscall.SIGKILL: false} {
		sleeper := exec.CommandContext(t.Context(), "sleep", "60")
		if err := sleeper.Start(); err != nil {
			t.Fatal(err)
		}
		holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
		holder.Env = append(os.Environ(), tetheredVariable+"="+strconv.Itoa(sleeper.Process.Pid))
		input, _ := holder.StdinPipe() // Start fails too if there is no pipe to be had
		output, _ := holder.StdoutPipe()
		if err := holder.Start(); err != nil {
			t.Fatal(err)
		}
		if line, err := bufio.NewReader(output).ReadString('\n'); line != "tethered\n" {
			t.Fatalf("the holder said %q: %v", line, err)
		}
		if killsHolder {
			_ = holder.Process.Kill()
		} else {
			input.Close()
		}
		_ = holder.Wait()
		if !killsHolder {
			_ = sleeper.Process.Kill()
		}
		_ = sleeper.Wait()
		if got := sleeper.ProcessState.Sys().(syscall.WaitStatus).Signal(); got != want {
			t.Errorf("holder killed: %t; the process ended by %v, want %v", killsHolder, got, want)
		}
	}
}
