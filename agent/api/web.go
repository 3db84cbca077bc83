package api

import "alicectl/agent/api/fault"

// MethodWeb turns its stream into a connection to a Runtime's Web server, whose answers come compressed.
// The agent passes on nothing until it has confirmed that the instance still has the port.
// So the origin can write at once, and need not wait a round trip for the result.
const MethodWeb Method[WebParams, None] = "runtime.web"

// CodeIdentity says that a port is not known to be served by the selected project.
const CodeIdentity fault.Code = "EIDENTITY"

// WebParams names the Web server that a connection must reach.
type WebParams struct {
	Selection Selection `json:"selection"`
	Instance  Instance  `json:"instance"`
}

// Instance is one run of one project's Web server. If any field differs, the port may be another's.
type Instance struct {
	Project  string `json:"project"`
	Home     string `json:"home"`
	Owner    string `json:"owner"`
	OwnerPID int    `json:"ownerPid"`
	AlicePID int    `json:"alicePid"`
	Port     int    `json:"port"`
}

// InstanceOf is the zero Instance if no Guardian answered.
func InstanceOf(status Status) Instance {
	if status.Owner == nil || status.Endpoints.WebPort() == 0 {
		return Instance{}
	}
	return Instance{
		Project: status.AliceProject.ID, Home: status.Home, Owner: status.Owner.InstanceID,
		OwnerPID: status.Owner.PID, AlicePID: status.ComponentDetail.Alice.PID, Port: status.Endpoints.WebPort(),
	}
}

// HoldsPort reports whether status shows the instance, still holding its port. One that is stopping may have let it go.
func (i Instance) HoldsPort(status Status) bool {
	return InstanceOf(status) == i && (status.Class == ClassRunning || status.Class == ClassUnhealthy)
}
