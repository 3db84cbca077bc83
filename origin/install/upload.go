package install

import (
	"context"
	"encoding/binary"
	"io"
	"time"

	"github.com/cenkalti/backoff/v4"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/origin/transfer"
)

// uploadRetries bounds how often one command resumes an upload. The pauses between them add up to about six seconds.
const uploadRetries = 5

// upload sends the archive to a machine, and resumes after a cut link or a killed agent.
func (w *staging) upload(ctx context.Context, archive opened, result *Staged) error {
	machine := result.Machine
	pauses := backoff.NewExponentialBackOff(backoff.WithInitialInterval(200*time.Millisecond), backoff.WithMultiplier(2))
	err := backoff.Retry(func() error {
		resumed, err := w.attempt(ctx, archive, result)
		// The part from an earlier attempt may be what is damaged. The agent has thrown it away.
		if isCut(err) || (resumed && fault.CodeOf(err) == api.CodeArchive) {
			return err
		}
		return backoff.Permanent(err)
	}, backoff.WithContext(backoff.WithMaxRetries(pauses, uploadRetries), ctx))

	const hint = "run the same command again; it sends only what is missing"
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fault.Errorf(fault.CodeCancelled, "interrupted").WithHint(hint)
	case isCut(err):
		return fault.Errorf(fault.CodeLinkLost, "the upload to %s was cut: %w", machine.Name(), err).WithHint(hint)
	default:
		return fault.Wrap(err, "OpenAlice %s was not installed on %s", w.Version, machine.Name())
	}
}

func isCut(err error) bool {
	code := fault.CodeOf(err)
	return code == api.CodeTransferCut || code == fault.CodeLinkLost || code == fault.CodeSSHUnavailable
}

func (w *staging) attempt(ctx context.Context, archive opened, result *Staged) (resumed bool, err error) {
	params := api.ReceiveReleaseParams{
		Archive: archive.ReleaseArchive, Channel: w.Channel, InstallerURL: w.installerURL, Operation: transfer.NewAttempt(w.origin),
	}
	watch := labelled(w.watch, "installing OpenAlice "+w.Version+" on "+result.Machine.Name())
	missing := func(pipe io.Reader) (io.Reader, error) {
		var held int64
		if binary.Read(pipe, binary.BigEndian, &held) != nil {
			return nil, fault.Errorf(api.CodeTransferCut, "the connection was cut")
		}
		if held < 0 || held > archive.Bytes {
			return nil, fault.Errorf(fault.CodeInvalidResponse, "the agent claims to hold %d bytes of %d", held, archive.Bytes)
		}
		resumed = held > 0
		return counted{from: io.NewSectionReader(archive.file, held, archive.Bytes-held), bytes: &result.SentBytes}, nil
	}
	received, err := transfer.Upload(ctx, w.origin, result.Machine, api.MethodReceiveRelease, params, watch, missing)
	result.Outcome = received.Outcome
	return resumed, err
}

// counted adds up what is read.
type counted struct {
	from  io.Reader
	bytes *int64
}

func (c counted) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	*c.bytes += int64(n)
	return n, err
}
