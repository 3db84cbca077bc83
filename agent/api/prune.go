package api

// MethodPruneAgents removes, from the agent's own directory, old agents that
// nothing runs from and uploads that were abandoned.
const MethodPruneAgents Method[None, None] = "agent.prune"

// How the files in that directory are named.
const (
	// AgentFilePrefix is followed by the file's SHA-256 in hex.
	AgentFilePrefix = "alice-agent-"
	// UploadFilePrefix is followed by random letters and digits.
	UploadFilePrefix = ".upload-"
)
