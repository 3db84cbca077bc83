package relay

import (
	"context"
	"time"

	"alicectl/agent/api/fault"
	"alicectl/origin/tunnel"
)

// visitLimit is how long a browser may take to start and ask for its first page.
const visitLimit = time.Minute

// SignInLink admits a browser to the selected project, whichever account it
// seems to belong to. It is a secret, and lasts until the project is deselected.
func (r *Relay) SignInLink() (string, error) {
	forward, err := r.Controller.Forward()
	if err != nil {
		return "", err
	}
	return signInLink(forward), nil
}

// SignInLauncher is the address of a private file that takes a browser to the SignInLink. The address holds no secret.
func (r *Relay) SignInLauncher() (string, error) {
	forward, err := r.Controller.Forward()
	if err != nil {
		return "", err
	}
	return r.writeSignInLauncher(forward)
}

func (r *Relay) writeSignInLauncher(forward *tunnel.Forward) (string, error) {
	if err := writePrivate(r.Access.signIn, launcherPage(signInLink(forward))); err != nil {
		return "", fault.Wrap(err, "cannot write the project's sign-in page")
	}
	return fileURL(r.Access.signIn), nil
}

// OpenProject shows the selected project in the browser. It opens the plain address, since a confined
// browser, such as a Snap, cannot read our files. If that visit is refused, it opens the SignInLauncher too.
func (r *Relay) OpenProject(ctx context.Context, environ []string) error {
	forward, err := r.Controller.Forward()
	if err != nil {
		return err
	}
	select {
	case <-r.refusedVisits: // an earlier one says nothing about this browser
	default:
	}
	opener, err := r.opener(ctx, environ, forward.Address().Host)
	if err != nil {
		return err
	}
	if err := openBrowser(ctx, environ, opener, forward.Address().URL()); err != nil {
		return err
	}
	r.serving.Go(func() {
		select {
		case <-r.refusedVisits:
			if launcher, err := r.SignInLauncher(); err == nil {
				_ = openBrowser(r.life, environ, opener, launcher) // the page that was refused says what else to do
			}
		case <-time.After(visitLimit):
		case <-r.life.Done():
		}
	})
	return nil
}
