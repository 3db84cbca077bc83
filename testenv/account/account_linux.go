package account

import "golang.org/x/sys/unix"

func setThreadUID(uid int) {
	_ = unix.Setfsuid(uid) // it reports no failure, and root has none
}
