package api

import (
	"alicectl/agent/api/fault"
)

// MethodBuiltinKey gives the key of a project's running built-in Runtime, or "" if it has none.
// The key admits a request whose connection the kernel does not trace to the Runtime's own
// account, such as one that an SSH server forwards as root. It changes at each start.
const MethodBuiltinKey Method[Selection, BuiltinKey] = "builtin.key"

// CodeChanged says that a file was not written, because another program has changed it since it was read.
const CodeChanged fault.Code = "ECHANGED"

// BuiltinKeyHeader carries the key in a request to the built-in Runtime.
const BuiltinKeyHeader = "X-Alicectl-Key"

// BuiltinKey is the answer to MethodBuiltinKey.
type BuiltinKey struct {
	Key string `json:"key"`
}
