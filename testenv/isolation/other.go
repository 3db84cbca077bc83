//go:build !linux

package isolation

import (
	"context"
	"errors"
	"io"
)

var errPlatform = errors.New("it uses /proc and namespaces, and so needs Linux")

// CheckPlatform fails.
func CheckPlatform() error { return errPlatform }

// IsInside is false.
func IsInside() bool { return false }

// Run fails.
func Run(context.Context, io.Writer, io.Writer, ...string) (int, error) { return 0, errPlatform }

// Enter fails.
func Enter() error { return errPlatform }

// Mount fails.
func (Disk) Mount() error { return errPlatform }

// Unmount fails.
func (Disk) Unmount() error { return errPlatform }

// Fill fails.
func (Disk) Fill(bool) error { return errPlatform }

// MakeRoom fails.
func (Disk) MakeRoom() error { return errPlatform }

// Protect fails.
func (Disk) Protect() error { return errPlatform }
