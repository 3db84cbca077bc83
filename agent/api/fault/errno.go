package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"unicode/utf8"
)

// WithContentHint is WithHint for advice about what a file holds. It sets none if the system has refused to read the
// file, since Explain then has a hint that fits.
func (e *Error) WithContentHint(format string, args ...any) *Error {
	if errno, found := errors.AsType[syscall.Errno](e); found && errno != syscall.ENOENT {
		return e
	}
	return e.WithHint(format, args...)
}

// Explain is AsError, and gives a failed system call that has no hint one that fits its cause. It looks at the files
// concerned, so it is called once, on the machine where the error happened.
func Explain(err error) *Error {
	failure := *AsError(err)
	errno, found := errors.AsType[syscall.Errno](err)
	if !found || failure.Hint != "" {
		return &failure
	}
	operation, path := subjectOf(err)
	if home := os.Getenv("HOME"); isMissingHome(home, path) {
		failure.Message = fmt.Sprintf("this account's home directory, %s, does not exist: %s", home, failure.Message)
		return failure.WithHint("have an administrator create it, or set HOME to a directory that this account can write")
	}
	switch {
	case errno == syscall.EPERM && IsPrivateOnMac(runtime.GOOS, path):
		failure.Hint = "macOS keeps programs out of that folder: use another, or allow the terminal or sshd in System Settings > Privacy & Security"
	case operation == "fork/exec":
		failure.Hint = execHint(errno, path)
	case operation == "listen" && errno == syscall.EACCES:
		failure.Hint = "only root may listen on a port below 1024; choose a higher one"
	case errno == syscall.EACCES && path != "":
		failure.Hint = permissionHint(path)
	default:
		failure.Hint = resourceHint(errno)
	}
	return &failure
}

// IsPrivateOnMac reports whether the platform is macOS, and lets a program use path only with the user's consent.
func IsPrivateOnMac(platform, path string) bool {
	const private = `(?i)^(/Volumes/.|/Users/[^/]+/(Desktop|Documents|Downloads|Library/Mobile Documents|Library/CloudStorage)(/|$))`
	return platform == "darwin" && regexp.MustCompile(private).MatchString(path)
}

// subjectOf is the system call that failed, and its file if it has one.
func subjectOf(err error) (operation, path string) {
	if failed, found := errors.AsType[*fs.PathError](err); found {
		return failed.Op, failed.Path
	}
	if failed, found := errors.AsType[*os.LinkError](err); found {
		return failed.Op, filepath.Dir(failed.New)
	}
	if failed, found := errors.AsType[*net.OpError](err); found && strings.HasPrefix(failed.Net, "tcp") {
		return failed.Op, ""
	}
	return "", ""
}

// isMissingHome reports whether path could not be used because it is in home, or on the way to it, and there is no home.
func isMissingHome(home, path string) bool {
	related := strings.HasPrefix(path+"/", home+"/") || strings.HasPrefix(home+"/", path+"/")
	if home == "" || path == "" || !related {
		return false
	}
	_, err := os.Stat(home)
	return errors.Is(err, fs.ErrNotExist)
}

func resourceHint(errno syscall.Errno) string {
	return map[syscall.Errno]string{
		syscall.ENOSPC:       "the disk has no room or no inodes left; df and df -i show which",
		syscall.EDQUOT:       "this account has used up its disk quota",
		syscall.EROFS:        "that disk is mounted read-only, as the system also does after a disk error",
		syscall.EFBIG:        "the file is larger than ulimit -f or the file system allows",
		syscall.EIO:          "the disk has reported an error; see the kernel's log",
		syscall.ESTALE:       "the network file system has lost that file; mount it again",
		syscall.ENOLCK:       "that file system gives no locks; on NFS, check that its lock service runs",
		syscall.EMFILE:       "this process may open no more files; raise ulimit -n",
		syscall.ENFILE:       "the system may open no more files",
		syscall.ENOMEM:       "the machine, or this account's ulimit -v, has no memory left",
		syscall.ELOOP:        "a symbolic link in that path leads back to itself, or is where none is allowed",
		syscall.ENOTDIR:      "a part of that path is a file, where a directory is needed",
		syscall.ENAMETOOLONG: "the path, or one name in it, is longer than the system allows",
	}[errno]
}

// execHint explains why a program could not be started.
func execHint(errno syscall.Errno, program string) string {
	info, err := os.Stat(program)
	switch {
	case errno == syscall.EAGAIN:
		return "this account may start no more processes; see ulimit -u, and TasksMax for a service"
	case errno == syscall.ENOEXEC:
		return formatHint(program)
	case errno == syscall.ENOENT && err == nil:
		return missingPartHint(program)
	case err == nil && info.IsDir():
		return "that is a directory; name a program in it"
	case errno == syscall.ETXTBSY:
		return "another process is still writing the program"
	case errno == syscall.E2BIG:
		return "its arguments and variables are longer than the system allows"
	case errno == syscall.EACCES && err != nil:
		return permissionHint(program)
	case errno == syscall.EACCES && info.Mode()&0o111 == 0:
		return "the file is not executable; chmod +x makes it so"
	case errno == syscall.EACCES:
		return "the program's disk may be mounted noexec, or a security policy may forbid it"
	default:
		return resourceHint(errno)
	}
}

// firstLine is the beginning of a program, in which a script names its interpreter.
func firstLine(program string) string {
	file, err := os.Open(program)
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, 256)
	n, _ := file.Read(start) // what cannot be read shows no cause
	line, _, _ := strings.Cut(string(start[:n]), "\n")
	return line
}

// formatHint fits a file that the kernel does not take for a program.
func formatHint(program string) string {
	if line := firstLine(program); line != "" && utf8.ValidString(line) && !strings.ContainsRune(line, 0) {
		return "a script needs a first line such as #!/bin/sh"
	}
	return "the program is damaged, or was built for another kind of machine"
}

// missingPartHint fits "no such file" for a program that is there.
func missingPartHint(program string) string {
	line, isScript := strings.CutPrefix(firstLine(program), "#!")
	words := strings.FieldsFunc(line, func(r rune) bool { return r == ' ' || r == '\t' })
	if !isScript || len(words) == 0 {
		return "the program is there, so its C library or its working directory is missing; a glibc build does not run on Alpine"
	}
	if strings.HasSuffix(words[0], "\r") {
		return "the script has Windows line endings, so its interpreter is not found"
	}
	if _, err := os.Stat(words[0]); err != nil {
		return fmt.Sprintf("the script's interpreter, %q, is missing", words[0])
	}
	return "the script and its interpreter are there, so the working directory or the interpreter's C library is missing"
}

// permissionHint names the file or directory that has refused this account. It is "" if the modes do not show one.
func permissionHint(path string) string {
	info, err := os.Stat(path)
	for err != nil && filepath.Dir(path) != path {
		path = filepath.Dir(path)
		info, err = os.Stat(path)
	}
	if err != nil {
		return ""
	}
	needed := fs.FileMode(0o600)
	if info.IsDir() {
		needed = 0o700
	}
	switch owner := int(info.Sys().(*syscall.Stat_t).Uid); {
	case owner != os.Geteuid():
		return fmt.Sprintf("%s belongs to %s, with mode %04o, and this account is %s",
			path, accountName(owner), info.Mode().Perm(), accountName(os.Geteuid()))
	case info.Mode().Perm()&needed != needed:
		return fmt.Sprintf("%s has mode %04o; chmod u+rwX lets its owner use it", path, info.Mode().Perm())
	default:
		return ""
	}
}

func accountName(uid int) string {
	if account, err := user.LookupId(strconv.Itoa(uid)); err == nil {
		return account.Username
	}
	return "uid " + strconv.Itoa(uid)
}
