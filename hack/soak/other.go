//go:build !linux

package main

import (
	"context"
	"errors"
)

var errPlatform = errors.New("the soak reads /proc, and so needs Linux")

func checkPlatform() error                                { return errPlatform }
func isolated() bool                                      { return false }
func runIsolated(context.Context, ...string) (int, error) { return 0, errPlatform }
func enterIsolation() error                               { return errPlatform }

type disk string

func (disk) mount() error    { return errPlatform }
func (disk) unmount() error  { return errPlatform }
func (disk) fill(bool) error { return errPlatform }
func (disk) makeRoom() error { return errPlatform }
func (disk) protect() error  { return errPlatform }
