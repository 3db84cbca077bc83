package desired

import (
	"encoding/json"
	"os"
	"path/filepath"
	"time"

	"alicectl/agent/proc"
	"alicectl/registry/file"
)

// Hold is work that keeps a project stopped, such as a backup. It ends with its process.
type Hold struct {
	// Reason names the work in a message.
	Reason string `json:"reason"`
	// Resumes says that the work has stopped the project, and would start it again.
	Resumes bool `json:"resumes"`
	// PID and Started are those of the process that does it.
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
}

func (s Store) holdFile() string { return filepath.Join(s.StateDir, "holds", s.Launch.ID) }

func (s Store) cancelFile() string { return s.holdFile() + ".down" }

// BeginHold records that this process, which has the project's lock, keeps it stopped.
// end reports whether a down has asked meanwhile that it not be started again.
func (s Store) BeginHold(hold Hold) (end func() (cancelled bool)) {
	self, _ := proc.Find(os.Getpid())
	hold.PID, hold.Started = self.PID, self.Started
	data, _ := json.Marshal(hold)
	_ = os.Remove(s.cancelFile())      // one that an earlier hold left
	_ = file.Write(s.holdFile(), data) // without it, a down waits for the lock instead
	return func() bool {
		_ = os.Remove(s.holdFile()) // one that stays ends with this process
		return os.Remove(s.cancelFile()) == nil
	}
}

// CancelResume tells the holder not to start the project again.
func (s Store) CancelResume() error { return file.Write(s.cancelFile(), nil) }

// ResumeCancelled reports whether a down has overruled the present hold, or the last one if its process was killed.
func (s Store) ResumeCancelled() bool {
	_, err := os.Lstat(s.cancelFile())
	return err == nil
}

func (s Store) readHold() *Hold {
	var hold Hold
	data, err := os.ReadFile(s.holdFile())
	if err != nil || json.Unmarshal(data, &hold) != nil {
		return nil
	}
	holder, alive := proc.Find(hold.PID)
	if !alive || holder.Started.Sub(hold.Started).Abs() > 2*time.Second {
		return nil
	}
	return &hold
}
