package lease

// OwnerPID is the pid that the lock in dir names, or 0. It does not say that the process lives.
func OwnerPID(dir string) int {
	owner, _ := readOwner(dir)
	return owner.PID
}
