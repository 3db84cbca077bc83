package api

import (
	"time"

	"alicectl/agent/api/fault"
)

// MethodInventory describes a machine and all its projects in one answer.
const MethodInventory Method[InventoryParams, Inventory] = "machine.inventory"

// InventoryParams bounds the wait for each Runtime. They are asked together.
type InventoryParams struct {
	Wait time.Duration `json:"waitNanos,omitempty"`
}

// Inventory is a machine with its projects.
type Inventory struct {
	Hello    Hello           `json:"hello"`
	Projects []ProjectStatus `json:"projects"`
}

// ProjectStatus is a project with its Runtime.
type ProjectStatus struct {
	Project Project `json:"project"`
	// StatusResult is the zero value if Error is set.
	StatusResult
	Retired bool         `json:"retired"`
	Error   *fault.Error `json:"error,omitempty"`
}
