package purge

import (
	"os"
	"path/filepath"
	"strings"

	"alicectl/agent/api/fault"
)

// checkMounts reads Linux's table too, since a bind mount may have the device of the directory that holds it.
func (t *Tree) checkMounts() error {
	parent, err := os.Stat(filepath.Dir(t.Dir))
	if err != nil {
		return err
	}
	if statOf(parent).Dev != statOf(t.info).Dev || os.SameFile(parent, t.info) {
		return t.errMounted(t.Dir)
	}
	table, _ := os.ReadFile("/proc/self/mountinfo") // macOS has neither that nor bind mounts
	if point := mountPointIn(string(table), t.Dir); point != "" {
		return t.errMounted(point)
	}
	return nil
}

// mountPointIn is a mount point of the table that is dir or lies in it, or "".
func mountPointIn(table, dir string) string {
	unescape := strings.NewReplacer(`\040`, " ", `\011`, "\t", `\012`, "\n", `\134`, `\`)
	for line := range strings.Lines(table) {
		const pointField = 4
		if fields := strings.Split(line, " "); len(fields) > pointField {
			if point := unescape.Replace(fields[pointField]); strings.HasPrefix(point+"/", dir+"/") {
				return point
			}
		}
	}
	return ""
}

func (t *Tree) errMounted(point string) *fault.Error {
	if point == t.Dir {
		return refuse("%s is a mount point, so its disk may hold more than this project", point).
			WithHint("empty it yourself, if it does not")
	}
	return refuse("another file system is mounted at %s", point).WithHint("unmount it first")
}
