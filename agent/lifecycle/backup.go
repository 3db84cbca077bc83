package lifecycle

import (
	"context"

	"alicectl/agent/api/fault"
	"alicectl/agent/home"
	"alicectl/agent/proc"
)

// HomeToBackUp is Home for one that is only read, so its disk may be read-only. The variables that move
// state out of the home are those of the Runtime that is running, or else of the one that would be started.
func (r *Runtime) HomeToBackUp(ctx context.Context) (home.Home, proc.Environ, error) {
	if err := r.launch.CheckHome(); err != nil && fault.CodeOf(err) != fault.CodeHomeUnavailable {
		return r.home, nil, err
	}
	if _, err := r.homeUnlessLost(); err != nil {
		return r.home, nil, err
	}
	inForce := r.predecessorOf(r.Observe(ctx, 0)).guardian().Environ()
	if len(inForce) == 0 {
		inForce = r.nextEnviron()
	}
	environ := r.environ
	for _, name := range []string{"AQ_LAUNCHER_ROOT", "OPENALICE_GLOBAL_DIR"} {
		if value := inForce.Get(name); value != "" {
			environ = environ.With(name, value)
		}
	}
	return home.At(r.home.Dir, environ.Get), environ, nil
}
