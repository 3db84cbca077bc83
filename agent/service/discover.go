package service

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"alicectl/agent/api"
	"alicectl/registry/file"
)

// largestFile is far above any real definition.
const largestFile = 128 << 10

// Discover reads every definition that seems to run OpenAlice. It also returns an error for each file that it could not
// read, since any of those might run it too.
func (h Host) Discover() (related []Definition, unread []error) {
	for _, scope := range []api.ServiceScope{api.UserService, api.SystemService} {
		services, errs := h.list(scope)
		unread = append(unread, errs...)
		for _, service := range services {
			switch d := h.Read(service); {
			case d.Related():
				related = append(related, d)
			case d.Unreadable != nil && !errors.Is(d.Unreadable, fs.ErrNotExist):
				unread = append(unread, fmt.Errorf("%s: %w", d.Path, d.Unreadable))
			}
		}
	}
	entries, err := os.ReadDir(h.programDir())
	if err != nil && !isNotExist(err) {
		unread = append(unread, err)
	}
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), detachedExtension) {
			related = append(related, h.Read(h.detachedAt(filepath.Join(h.programDir(), entry.Name()))))
		}
	}
	return related, unread
}

// list names a scope's services. It skips aliases, and files that are hidden by one of the same name earlier in the search
// path.
func (h Host) list(scope api.ServiceScope) (services []api.Service, unread []error) {
	extension := ".service"
	if h.Platform == api.Darwin {
		extension = ".plist"
	}
	paths, instances := map[string]string{}, []string{}
	for _, dir := range h.searchPath(scope) {
		entries, err := os.ReadDir(dir)
		if err != nil && !isNotExist(err) {
			unread = append(unread, err)
		}
		for _, entry := range entries {
			switch name := entry.Name(); {
			case strings.HasSuffix(name, ".wants"):
				wanted, _ := os.ReadDir(filepath.Join(dir, name)) // the manager is asked what is enabled
				for _, link := range wanted {
					instances = append(instances, link.Name())
				}
			case strings.HasSuffix(name, extension) && paths[name] == "":
				paths[name] = filepath.Join(dir, name)
			}
		}
	}
	for _, name := range instances {
		if template := paths[templateOf(name)]; template != "" && paths[name] == "" {
			paths[name] = template
		}
	}
	for _, name := range slices.Sorted(maps.Keys(paths)) {
		target, _ := os.Readlink(paths[name])
		target = filepath.Base(target)
		isAlias := target != name && target != templateOf(name) && paths[target] != ""
		if !isAlias && name != templateOf(name) {
			services = append(services, api.Service{
				Name: strings.TrimSuffix(name, ".plist"), Path: paths[name], Scope: scope, Platform: h.Platform,
			})
		}
	}
	return services, unread
}

func isNotExist(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

// templateOf is a@.service for a@b.service, and "" for a unit that is no instance.
func templateOf(name string) string {
	if prefix, _, found := strings.Cut(name, "@"); found {
		return prefix + "@.service"
	}
	return ""
}

// Select reads exactly the definition at path, wherever that is.
func (h Host) Select(path string) Definition {
	if strings.HasSuffix(path, detachedExtension) {
		return h.Read(h.detachedAt(path))
	}
	service := api.Service{Name: filepath.Base(path), Path: path, Scope: api.UserService, Platform: api.Linux}
	if label, found := strings.CutSuffix(service.Name, ".plist"); found {
		service.Name, service.Platform = label, api.Darwin
	}
	h.Platform = service.Platform
	isIn := func(scope api.ServiceScope) bool {
		return slices.ContainsFunc(h.searchPath(scope), func(dir string) bool { return Resolve(dir) == Resolve(filepath.Dir(path)) })
	}
	if isIn(api.UserService) {
		return h.Read(service)
	}
	// Outside the managers' directories, only what a file says tells its scope.
	content, _ := readFile(path)
	if isIn(api.SystemService) || h.Read(service).User != "" || strings.Contains(content, "multi-user.target") {
		service.Scope = api.SystemService
	}
	return h.Read(service)
}

// Read reads one definition, with its drop-ins.
func (h Host) Read(service api.Service) Definition {
	content, err := readFile(service.Path)
	if err != nil {
		return Definition{Service: service, Unreadable: err}
	}
	var d Definition
	switch {
	case service.Detached:
		d = parseDetached(service, content)
	case service.Platform == api.Darwin:
		d = parsePlist(service, content)
	case content == "":
		return Definition{Service: service, Masked: true}
	default:
		d = h.readUnit(service, content)
	}
	info, err := os.Lstat(service.Path)
	d.Sealed = err == nil && info.Mode().IsRegular() && isSealed(content)
	return d
}

func (h Host) readUnit(service api.Service, content string) Definition {
	paths, err := h.dropIns(service)
	contents := []string{content}
	for _, path := range paths {
		text, failure := readFile(path)
		if failure != nil && !isNotExist(failure) {
			err = fmt.Errorf("its drop-in %s: %w", path, failure)
		}
		contents = append(contents, text)
	}
	d := parseUnit(service, h.specifiers(service), contents...)
	d.DropIns, d.Unreadable = paths, err
	return d
}

func (h Host) specifiers(service api.Service) specifiers {
	stem := strings.TrimSuffix(service.Name, ".service")
	prefix, instance, _ := strings.Cut(stem, "@")
	known := specifiers{'n': service.Name, 'N': stem, 'p': prefix, 'i': instance, 'h': "/root", 'u': "root", 'U': "0", 't': "/run"}
	known['I'] = unescapeInstance(instance)
	if service.Name == templateOf(service.Name) { // only an instance has these, and the template is none
		for _, specifier := range []byte("iInN") {
			delete(known, specifier)
		}
	}
	if service.Scope == api.UserService {
		known['h'], known['U'] = h.UserHome, strconv.Itoa(h.UID)
		known['t'] = "/run/user/" + known['U']
		if known['u'] = h.Environ.Get("USER"); known['u'] == "" {
			delete(known, 'u')
		}
	}
	return known
}

// unescapeInstance undoes systemd-escape, which writes a slash as a dash, and other bytes as \xNN.
func unescapeInstance(instance string) string {
	words, _ := splitWords(strings.ReplaceAll(instance, "-", "/"))
	return strings.Join(words, " ")
}

// dropIns lists a unit's drop-ins in the order in which they apply.
func (h Host) dropIns(service api.Service) ([]string, error) {
	names := []string{service.Name}
	if template := templateOf(service.Name); template != "" {
		names = append(names, template)
	}
	prefix, _, _ := strings.Cut(strings.TrimSuffix(service.Name, ".service"), "@")
	for i := len(prefix) - 1; i > 0; i-- {
		if prefix[i] == '-' {
			names = append(names, prefix[:i+1]+".service")
		}
	}
	search := h.searchPath(service.Scope)
	if beside := filepath.Dir(service.Path); !slices.Contains(search, beside) {
		search = slices.Insert(search, 0, beside)
	}
	var dirs, forAll []string
	for _, dir := range search {
		for _, name := range names {
			dirs = append(dirs, filepath.Join(dir, name+".d"))
		}
		forAll = append(forAll, filepath.Join(dir, "service.d"))
	}
	return confFiles(append(dirs, forAll...))
}

// confFiles lists *.conf by name across dirs. Of two with one name, that of the earlier directory counts.
func confFiles(dirs []string) (paths []string, unread error) {
	byName := map[string]string{}
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil && !isNotExist(err) {
			unread = err
		}
		for _, entry := range entries {
			if name := entry.Name(); strings.HasSuffix(name, ".conf") && !strings.HasPrefix(name, ".") && byName[name] == "" {
				byName[name] = filepath.Join(dir, name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		paths = append(paths, byName[name])
	}
	return paths, unread
}

// readFile takes /dev/null for an empty file, and refuses whatever else might block or never end.
func readFile(path string) (string, error) {
	info, err := os.Stat(path)
	var data []byte
	switch {
	case err != nil:
	case Resolve(path) == os.DevNull:
	case !info.Mode().IsRegular() || info.Size() > largestFile:
		err = fmt.Errorf("it is not a regular file of at most %d KiB", largestFile>>10)
	default:
		data, err = os.ReadFile(path)
	}
	return string(data), file.WithoutPath(err)
}
