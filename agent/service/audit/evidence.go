package audit

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"alicectl/agent/api"
	"alicectl/agent/home"
	"alicectl/agent/proc"
	"alicectl/agent/service"
	"alicectl/probe"
	"alicectl/probe/nss"
)

const dialLimit = 2 * time.Second

var (
	errNotAsked     = errors.New("it was not asked")
	errOtherManager = errors.New("this machine has another service manager")
	errOtherAccount = errors.New("it runs as another account, whose settings cannot be read from this one")
	errSearched     = errors.New("the manager finds it by its own PATH, or by a value that only it knows")
)

// measured is what a probe found, unless it failed.
type measured[T any] struct {
	value T
	err   error
}

func measure[T any](value T, err error) measured[T] { return measured[T]{value, err} }

// evidence is all that an audit is judged by.
type evidence struct {
	Subject
	host     service.Host
	services []serviceEvidence
	// elsewhere are the services of other homes. unread are the files that could not be read, and might be this home's.
	elsewhere []string
	unread    []error

	lingers, killsSessions, journalPersists measured[bool]
	// lingerCommand is how an administrator turns lingering on.
	lingerCommand string
	runsSystemd   bool
	// encryption is what may keep the home, or the account's own, locked until a login.
	encryption string
}

type serviceEvidence struct {
	service.Definition
	// ours says that it runs our role on the subject's home, and isLoaded that the manager has this very file.
	ours, sameHome, isLoaded bool
	asRoot                   bool
	// resolvedHome is its home with links followed, and waitsForMount whether it requires the mounts above that.
	resolvedHome  string
	waitsForMount bool

	state              measured[service.State]
	program, listening measured[bool]
	// startErr is what its next start would fail with.
	startErr    measured[error]
	supervision api.Supervision

	// surroundings are what its settings are judged against.
	surroundings surroundings
	selinux      selinux

	// inPlace says that a detached service's definition lies beside its program, and cron is what would start that.
	inPlace bool
	cron    service.Cron
}

// find reads the definitions that concern the subject, and runs no program.
func find(host service.Host, subject Subject, path string) evidence {
	e := evidence{Subject: subject, host: host, killsSessions: measure(false, errNotAsked), journalPersists: measure(false, errNotAsked)}
	if path != "" {
		e.services = []serviceEvidence{{Definition: host.Select(path)}}
		return e
	}
	var all, undecided []service.Definition
	all, e.unread = host.Discover()
	ownNames := []string{host.Locate(subject.ID, api.UserService).Name, host.LocateDetached(subject.ID).Name}
	for _, d := range all {
		dir, known := d.Home()
		switch unpinned := !known || !filepath.IsAbs(dir); {
		case slices.Contains(ownNames, d.Name), known && home.SameDir(dir, subject.Home):
			e.services = append(e.services, serviceEvidence{Definition: d})
		case unpinned && cmp.Or(d.Project(), api.DefaultProject) == subject.Key && !d.Masked:
			e.services = append(e.services, serviceEvidence{Definition: d})
		case unpinned && d.Project() == "", d.Project() == subject.Key:
			undecided = append(undecided, d)
		default:
			e.elsewhere = append(e.elsewhere, d.Path)
		}
	}
	if len(e.services) == 0 { // one that names no home, or this key and another home, may be meant for it
		for _, d := range undecided {
			e.services = append(e.services, serviceEvidence{Definition: d})
		}
	}
	return e
}

func (e *evidence) probe(ctx context.Context) {
	for i := range e.services {
		if s := &e.services[i]; s.Unreadable == nil && !s.Masked {
			e.probeFiles(s)
			e.probeLive(ctx, s)
			e.probeSurroundings(ctx, s)
		}
	}
	if e.host.Platform != api.Linux {
		return
	}
	e.encryption = cmp.Or(loginEncryption(e.host.UserHome), loginEncryption(e.Home))
	e.killsSessions, e.runsSystemd = measure(e.host.KillsSessions(ctx)), e.host.RunsSystemd()
	if slices.ContainsFunc(e.services, func(s serviceEvidence) bool { return !s.Detached }) {
		e.lingers, e.journalPersists = measure(e.host.Lingers(ctx)), measure(e.host.JournalPersists())
		e.lingerCommand = e.host.LingerCommand()
	}
}

func (e *evidence) probeFiles(s *serviceEvidence) {
	dir, known := s.Home()
	s.sameHome = known && home.SameDir(dir, e.Home)
	s.ours = s.sameHome && s.RunsOurRole()
	s.resolvedHome = service.Resolve(e.Home)
	s.waitsForMount = slices.ContainsFunc(s.Mounts, func(mount string) bool {
		below, err := filepath.Rel(s.resolvedHome, mount)
		return err == nil && filepath.IsLocal(below)
	})
	switch {
	case s.Scope == api.UserService:
		s.asRoot = e.host.UID == 0
	case s.User == "":
		s.asRoot = !newUnit(s.Definition, surroundings{}).isOn("DynamicUser")
	case service.IsRoot(s.User):
		s.asRoot = true
	case service.Resolved(s.User):
		account, err := nss.System{Environ: e.host.Environ}.User(s.User)
		s.asRoot = err == nil && account.Uid == "0"
	}
	s.program = measure(isPresent(s.Program))
}

func isPresent(program string) (bool, error) {
	if !filepath.IsAbs(program) || !service.Resolved(program) {
		return false, errSearched
	}
	if _, err := os.Stat(program); err != nil && !os.IsNotExist(err) && !errors.Is(err, syscall.ENOTDIR) {
		return false, err
	}
	return proc.IsProgram(program), nil
}

func (e *evidence) probeLive(ctx context.Context, s *serviceEvidence) {
	if s.Platform != e.host.Platform {
		s.state.err, s.listening.err, s.startErr.err = errOtherManager, errOtherManager, errOtherManager
		return
	}
	s.state = measure(e.host.Manager(s.Service).State(ctx))
	s.isLoaded = s.state.value.Path != "" && service.Resolve(s.state.value.Path) == service.Resolve(s.Path)
	if s.Detached {
		s.inPlace = home.SameDir(filepath.Dir(s.Path), filepath.Dir(e.host.ProgramPath(s.Service)))
		s.cron = e.host.Cron(ctx, s.Service)
	}
	if port := e.port(*s); port != 0 {
		s.listening = measure(listens(ctx, port))
	}
	switch {
	case !s.ours:
	case s.Scope == api.SystemService && !slices.Contains([]string{e.host.Account(), strconv.Itoa(e.host.UID)}, s.User):
		s.startErr.err = errOtherAccount
	default:
		s.supervision = e.Supervision(s.Definition)
		s.startErr.value = s.CheckLog()
		if s.startErr.value == nil {
			s.startErr.value = e.CheckStart(ctx, s.Definition)
		}
	}
}

// port is where the service's Runtime should be listening, or 0 if that is not known.
func (e evidence) port(s serviceEvidence) int {
	if !s.sameHome {
		return s.Port()
	}
	return cmp.Or(s.Port(), e.Status.Endpoints.WebPort())
}

func listens(ctx context.Context, port int) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, dialLimit)
	defer cancel()
	conn, err := probe.Dial(ctx, port)
	switch {
	case errors.Is(err, syscall.ECONNREFUSED):
		return false, nil
	case err != nil:
		return false, err
	}
	return true, conn.Close()
}
