package audit

import (
	"path/filepath"
	"slices"
	"strings"
)

// access is what a service may do below a path. Of two mounts on one path, the later in this order counts.
type access int

const (
	// exempt is /home under ProtectSystem=strict, which systemd's manual calls read-only and its source leaves writable.
	exempt access = iota
	writable
	readOnly
	// replaced shows other files than the machine has there.
	replaced
	// emptied can be mounted on, whereas nothing below hidden can be seen again.
	emptied
	hidden
)

// mount is one entry of a service's view of the file system, and the key that asks for it.
type mount struct {
	key, path string
	access    access
	// binds says that it makes a path visible again, where others only change its access.
	binds bool
}

// madeDirectories are those that systemd makes for a service, and keeps writable.
func (u unit) madeDirectories() (dirs []string) {
	parents := map[string]string{
		"RuntimeDirectory": "/run", "StateDirectory": "/var/lib", "CacheDirectory": "/var/cache", "LogsDirectory": "/var/log",
	}
	if u.isUsers() {
		parents = map[string]string{"StateDirectory": u.userHome + "/.local/state", "CacheDirectory": u.userHome + "/.cache"}
	}
	for key, parent := range parents {
		for _, name := range u.list(key) {
			name, _, _ = strings.Cut(name, ":")
			dirs = append(dirs, filepath.Join(parent, name))
		}
	}
	return dirs
}

// isMissing reports whether a path does not exist, and systemd would not make it.
func (u unit) isMissing(path string) bool {
	made := u.madeDirectories()
	for _, name := range u.list("ConfigurationDirectory") {
		made = append(made, filepath.Join("/etc", name))
	}
	return u.lacksPath(path) && !slices.ContainsFunc(made, func(dir string) bool { return isWithin(dir, path) })
}

func (u unit) mounts() (all []mount) {
	add := func(key string, access access, paths ...string) {
		for _, path := range paths {
			path, _, _ = strings.Cut(strings.TrimLeft(path, "-+"), ":")
			all = append(all, mount{key: key, path: u.resolve(path), access: access})
		}
	}
	homes := []string{"/home", "/root", "/run/user"}
	systemKey, homeKey := "ProtectSystem", "ProtectHome"
	system, _ := u.choice(systemKey, "yes no full strict")
	home, _ := u.choice(homeKey, "yes no read-only tmpfs")
	if u.isOn("DynamicUser") {
		system, systemKey = "strict", "DynamicUser"
		if home == "" || home == "no" {
			home, homeKey = "read-only", "DynamicUser"
		}
	}
	add(systemKey, readOnly, map[string][]string{"yes": {"/usr", "/boot"}, "full": {"/usr", "/boot", "/etc"}, "strict": {"/"}}[system]...)
	if system == "strict" {
		add(systemKey, exempt, homes...)
	}
	if protection, set := map[string]access{"yes": hidden, "read-only": readOnly, "tmpfs": emptied}[home]; set {
		add(homeKey, protection, homes...)
	}
	if u.isInUse("PrivateTmp") || u.isOn("DynamicUser") {
		add("PrivateTmp", writable, "/tmp", "/var/tmp")
	}
	add("StateDirectory", writable, u.madeDirectories()...)
	add("ReadWritePaths", writable, u.list("ReadWritePaths")...)
	add("ReadOnlyPaths", readOnly, u.list("ReadOnlyPaths")...)
	add("InaccessiblePaths", hidden, u.list("InaccessiblePaths")...)
	add("TemporaryFileSystem", emptied, u.list("TemporaryFileSystem")...)
	return slices.Concat(all, u.binds("BindPaths", writable), u.binds("BindReadOnlyPaths", readOnly))
}

func (u unit) binds(key string, allowed access) (all []mount) {
	for _, word := range u.list(key) {
		parts := strings.Split(strings.TrimPrefix(word, "-"), ":") // source, destination, options
		bound := mount{key: key, path: u.resolve(parts[min(1, len(parts)-1)]), access: allowed, binds: true}
		if bound.path != u.resolve(parts[0]) {
			bound.access = replaced
		}
		all = append(all, bound)
	}
	return all
}

// decidingMount is the mount that decides what the service may do with path.
func decidingMount(mounts []mount, path string) mount {
	above := slices.DeleteFunc(slices.Clone(mounts), func(m mount) bool { return !isWithin(path, m.path) })
	slices.SortStableFunc(above, func(a, b mount) int {
		if a.path == b.path {
			return int(a.access - b.access)
		}
		return len(a.path) - len(b.path)
	})
	deciding := mount{access: writable}
	for _, m := range above {
		if deciding.access != hidden && (deciding.access < replaced || m.binds || m.access > deciding.access) {
			deciding = m
		}
	}
	return deciding
}

// usedPath is a path that a project uses, and the effect of losing it.
type usedPath struct {
	path, what string
	writes     bool
	loss       effect
}

func (u unit) usedPaths() []usedPath {
	return []usedPath{
		{u.program, "the service's program", false, stops},
		{u.home, "the project's home", true, stops},
		{u.state, "the supervisor's records and unsent alerts", true, breaks},
		{u.app, "OpenAlice's files", false, stops},
		{u.last("WorkingDirectory"), "the working directory", false, stops},
		{"/proc", "the table of processes", false, stops},
		{filepath.Dir(u.socket), "the control socket's directory", true, stops},
		{"/etc/resolv.conf", "the list of name servers", false, breaks},
		{"/etc/ssl", "the certificates for TLS", false, breaks},
		{"/dev/null", "the null device", false, stops},
		{"/usr/lib", "the system's libraries", false, stops},
		{"/usr/bin", "git and the shell", false, breaks},
		{u.temp, "the temporary directory of git, shells and restic", true, limits},
		{u.userHome, "the place where agent CLIs keep their logins", true, limits},
	}
}

// judgeMounts judges one key by those of the project's paths about which that key has the last word.
func judgeMounts(u unit, key string) verdict {
	found := worst(judgeMountPaths(u, key), judgeExecution(u, key))
	switch key {
	case "ProtectSystem":
		found = byValue(map[string]verdict{"yes": {}, "no": {}, "full": {}, "strict": {}})(u, key)
	case "ProtectHome":
		found = byValue(map[string]verdict{"yes": {}, "no": {}, "read-only": {}, "tmpfs": {}})(u, key)
	}
	mounts := u.mounts()
	var unwritable []string
	for _, n := range u.usedPaths() {
		if !filepath.IsAbs(n.path) {
			continue
		}
		m := decidingMount(mounts, u.resolve(n.path))
		if m.key != key {
			continue
		}
		v := n.judge(m.access)
		if v.effect != harmless && v.remedy == "" && !slices.ContainsFunc(unwritable, func(dir string) bool { return isWithin(n.path, dir) }) {
			unwritable = append(unwritable, n.path)
		}
		found = worst(found, v)
	}
	if found.remedy == "" && len(unwritable) > 0 {
		found = found.mendedBy(`add ReadWritePaths="%s"`, strings.ReplaceAll(strings.Join(unwritable, `" "`), "%", "%%"))
	}
	found = worst(found, judgeInnerMounts(u, key, mounts))
	if u.home == "" && slices.ContainsFunc(mounts, func(m mount) bool { return m.key == key && m.access != writable }) {
		found = worst(found, unknown.because("may take the project's home from the service, and which that is is not known"))
	}
	return found
}

// judgeInnerMounts looks for a mount that takes away only a part of the project's files.
func judgeInnerMounts(u unit, key string, mounts []mount) verdict {
	for _, m := range mounts {
		if m.key != key || m.access < readOnly {
			continue
		}
		for _, dir := range []string{u.home, u.state} {
			if filepath.IsAbs(dir) && m.path != u.resolve(dir) && isWithin(m.path, u.resolve(dir)) {
				return unknown.because("takes from the project the full use of %s, one of its own paths", m.path).mendedBy("leave that path out")
			}
		}
	}
	return verdict{}
}

func (n usedPath) judge(allowed access) verdict {
	switch {
	case allowed >= emptied:
		return n.loss.because("hides %s, %s", n.what, n.path).mendedBy("remove it, or make those paths read-only and the project's writable with ReadWritePaths")
	case allowed == replaced:
		return unknown.because("puts other files in the place of %s, %s", n.what, n.path).mendedBy("remove it")
	case !n.writes, allowed == writable:
		return verdict{}
	case allowed == exempt:
		return min(n.loss, unknown).because("may leave no way to write to %s, %s", n.what, n.path)
	default:
		return n.loss.because("leaves no way to write to %s, %s", n.what, n.path)
	}
}

// judgeMountPaths looks for a path that systemd needs to mount, and would not find.
func judgeMountPaths(u unit, key string) verdict {
	if !strings.HasSuffix(key, "Paths") {
		return verdict{}
	}
	var found verdict
	for _, word := range u.list(key) {
		path, _, _ := strings.Cut(strings.TrimLeft(word, "-+"), ":")
		switch {
		case !filepath.IsAbs(path):
			found = ignored.because("has %s, which is ignored since it is not an absolute path", path).mendedBy("write the path in full")
		case !strings.HasPrefix(word, "-") && u.isMissing(path):
			return stops.because("names %s, which does not exist, so the start fails with status 226", path).
				mendedBy("make that path, or put a - before it")
		}
	}
	return found
}

func judgeExecution(u unit, key string) verdict {
	if key != "NoExecPaths" {
		return verdict{}
	}
	depth := func(key, path string) (deepest int) {
		for _, dir := range u.list(key) {
			if dir = u.resolve(strings.TrimLeft(dir, "-+")); isWithin(u.resolve(path), dir) {
				deepest = max(deepest, len(dir))
			}
		}
		return deepest
	}
	for _, path := range []string{u.program, u.app} {
		if filepath.IsAbs(path) && depth(key, path) > depth("ExecPaths", path) {
			return stops.because("forbids running %s", path).mendedBy("add that path to ExecPaths")
		}
	}
	return whenSet(unknown.because("may forbid a library, an agent CLI or a Workspace's own tools"))(u, key)
}
