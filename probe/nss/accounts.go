package nss

import (
	"context"
	"os"
	"os/user"
	"strconv"
	"strings"
)

// CurrentUser is the account of this process.
func (s System) CurrentUser() (*user.User, error) { return s.User(strconv.Itoa(os.Getuid())) }

// HasGroup reports whether there is a group of that name.
func (s System) HasGroup(name string) bool {
	_, err := user.LookupGroup(name)
	return err == nil || len(s.getent(context.Background(), "group", name)) > 0
}

// User finds an account by its name or its number.
func (s System) User(account string) (*user.User, error) {
	lookup := user.Lookup
	if _, err := strconv.Atoi(account); err == nil {
		lookup = user.LookupId
	}
	found, err := lookup(account)
	if err == nil {
		return found, nil
	}
	// As in os/user, the callers have no context. getent has a deadline of its own.
	for _, line := range s.getent(context.Background(), "passwd", account) {
		if fields := strings.Split(line, ":"); len(fields) == 7 {
			return &user.User{Username: fields[0], Uid: fields[2], Gid: fields[3], HomeDir: fields[5]}, nil
		}
	}
	return nil, err
}
