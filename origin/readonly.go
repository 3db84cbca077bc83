package origin

import (
	"slices"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

// checkMayAsk lets a read-only Origin send only the methods that are listed, so that a new one is refused until it is judged.
// Those that return a secret are left out too.
func (o *Origin) checkMayAsk(method string) error {
	reads := []string{
		string(api.MethodHello), string(api.MethodInventory), string(api.MethodProjects), string(api.MethodStatus),
		string(api.MethodLogs), string(api.MethodHistory), string(api.MethodDoctor), string(api.MethodCheckSharing),
		string(api.MethodListBackups),
	}
	if o.options.ReadOnly && !slices.Contains(reads, method) {
		return errReadOnly("send " + method)
	}
	return nil
}

func errReadOnly(act string) error {
	return fault.Errorf(fault.CodeUsage, "this process only reads, so it cannot %s", act)
}
