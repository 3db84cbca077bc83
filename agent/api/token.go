package api

import "alicectl/agent/api/fault"

// Methods about OpenAlice's admin token. A change's result is journaled, so the one that replaces the token does not return it.
const (
	MethodAdminToken        Method[Selection, AdminToken] = "token.read"
	MethodReplaceAdminToken Method[Selection, None]       = "token.replace"
)

// CodeNoToken says that OpenAlice has no admin token, or that only its hash is left.
const CodeNoToken fault.Code = "ENOTOKEN"

// AdminToken is the token that signs in to OpenAlice's Web UI.
type AdminToken struct {
	Token string `json:"token"`
}
