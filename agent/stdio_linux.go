package agent

import "golang.org/x/sys/unix"

// widen lets a pipe hold whole frames, so that we and sshd wake each other less
// often. What is no pipe, or is over the user's allowance, stays as it is.
func widen(fd int) { _, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, 1<<20) }
