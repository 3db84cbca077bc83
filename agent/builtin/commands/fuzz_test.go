package commands

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// FuzzCheckArguments checks that arguments which pass fill a command's own struct,
// with none left over and none that is required missing.
func FuzzCheckArguments(f *testing.F) {
	type args struct {
		updateIssueArgs
		listWorkspacesArgs
		Limit int `json:"limit,omitempty"`
	}
	f.Add([]byte(`{"workspace":"w","id":"a","status":"done","body":null,"all":true,"limit":"+7"}`))
	f.Add([]byte(`{"id":"a","ID":"b","limit":1e3}`))
	parameters := parametersOf(reflect.TypeFor[args]())
	f.Fuzz(func(t *testing.T, raw []byte) {
		checked, err := checkArguments(parameters, raw, "ours")
		if err != nil {
			if fault.CodeOf(err) != api.CodeInvalid {
				t.Fatalf("%q: %v", raw, err)
			}
			return
		}
		var got args
		decoder := json.NewDecoder(strings.NewReader(string(checked)))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&got); err != nil || got.Workspace == "" || got.ID == "" || got.Limit < 0 {
			t.Fatalf("%q passed as %s: %+v, %v", raw, checked, got, err)
		}
	})
}
