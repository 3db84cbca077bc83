package transfer

import (
	"bufio"
	"context"
	"io"
	"slices"
	"strings"

	"alicectl/agent/api"
	"alicectl/registry"
	"alicectl/registry/file"
)

// Receiver makes one new project on this machine.
type Receiver struct {
	Registry    *registry.Registry
	Destination api.Destination
	Watch       api.Watcher
	// StateDir is our directory in the Supervisor root, and MachineZone this machine's time zone.
	StateDir, MachineZone string
}

// Receive is the other end of Send. If that transfer has arrived before, it
// takes nothing and returns the same receipt. Closing peer is what interrupts a blocked Receive.
func (r Receiver) Receive(ctx context.Context, peer io.ReadWriter, transferID string) (result api.TransferResult, err error) {
	defer func() { err = explainEnd(explainFullDisk(err)) }()
	decoder, err := decompress(peer)
	if err != nil {
		return result, err
	}
	defer decoder.Close()
	in := newLineReader(decoder)
	contents, err := readContents(in, schemaVersion)
	if err != nil {
		return result, err
	}
	m, err := readManifest(in, contents)
	if err != nil {
		return result, err
	}
	// A key that came along would be the one that the credentials are sealed under.
	if slices.ContainsFunc(m.entries, func(e api.Entry) bool { return strings.EqualFold(e.Path, "sealing.key") }) {
		return result, refused("it includes sealing.key, which a transfer must not carry")
	}
	s, err := r.openStage(ctx, m, transferID, false)
	if err != nil {
		return result, err
	}
	defer s.close()
	if err := file.WhileSyncing(ctx, s.dir, func() error { return s.takeFiles(ctx, in, peer) }); err != nil {
		return result, err
	}
	var secrets []secretFile
	if err := in.read(&secrets); err != nil {
		return result, err
	}
	if err := s.finish(ctx, secrets); err != nil {
		return result, err
	}
	if err := writeLine(peer, stepReady); err != nil {
		return result, err
	}
	if err := in.await(stepCommit); err != nil {
		return result, err
	}
	if result, err = s.publish(ctx); err == nil {
		_ = writeLine(peer, stepDone) // the home has arrived whether or not the sender hears of it
	}
	return result, err
}

func (s *stage) takeFiles(ctx context.Context, in lineReader, peer io.Writer) error {
	out := bufio.NewWriterSize(peer, api.StripeSize)
	for _, wanted := range append(s.wants, want{End: true}) {
		if err := writeLine(out, wanted); err != nil {
			return err
		}
	}
	if err := out.Flush(); err != nil {
		return err
	}
	for _, wanted := range s.wants {
		var head part
		if err := in.read(&head); err != nil {
			return err
		}
		if head.From != 0 && head.From != wanted.Have {
			return refused("%q was sent from byte %d", s.entries[wanted.Index].Path, head.From)
		}
		if err := s.writeFile(ctx, wanted, head.From, in); err != nil {
			return err
		}
	}
	return nil
}
