package fault

import (
	"errors"
	"syscall"
)

// IsDiskFault reports whether err comes from a disk that is full or read-only, as it may be only for a while.
func IsDiskFault(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EROFS)
}
