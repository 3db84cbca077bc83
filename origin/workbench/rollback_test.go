package workbench

import (
	"fmt"
	"strings"
	"testing"

	"alicectl/agent/api"
)

func TestARollbackOfOnlyTheDataSaysThatTheProjectStaysStopped(t *testing.T) {
	text := textBlock{width: 200}
	text.rollback(api.RollbackPlan{From: api.ProjectRelease{Version: "0.95.0"}, OnlyData: true, Rewind: &api.Rewind{}}, subject{})
	if shown := fmt.Sprint(text.lines); !strings.Contains(shown, "stays stopped") || strings.Contains(shown, "The release goes back") {
		t.Errorf("the question is %s", shown)
	}
}
