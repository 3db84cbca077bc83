package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
)

func noise(random *rand.Rand, size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(random.Int()), byte(random.Int()), byte(random.Int())}).Read(content)
	return string(content)
}

// growTree adds random things under data, and returns the files.
func (b *bench) growTree(random *rand.Rand) (files []string) {
	stems := []string{"a", "two words", "研究", "Überprüfung", "📈", "-rf", ".hidden", "e\u0301", `"quoted" $x`}
	dirs := []string{"data"}
	for i := range 5 + random.IntN(25) {
		name := fmt.Sprintf("%s/%s %d", dirs[random.IntN(len(dirs))], stems[random.IntN(len(stems))], i)
		switch kind := random.IntN(10); {
		case kind < 2:
			dirs = append(dirs, name)
			b.must(os.Mkdir(filepath.Join(b.from, name), 0o755))
		case kind < 3:
			b.must(os.Symlink([]string{"nowhere", "../data", "."}[random.IntN(3)], filepath.Join(b.from, name)))
		default:
			files = append(files, name)
			b.write(name, noise(random, []int{0, 1, random.IntN(2000), random.IntN(2000), random.IntN(400_000)}[random.IntN(5)]))
			b.must(os.Chmod(filepath.Join(b.from, name), []os.FileMode{0o644, 0o755, 0o400}[random.IntN(3)]))
			b.must(os.Chtimes(filepath.Join(b.from, name), time.Time{}, time.Unix(random.Int64N(2e9), random.Int64N(1e9))))
		}
	}
	return files
}

func TestAnyTreeArrivesWholeAfterAnyCuts(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b, random := newBench(t), rand.New(rand.NewPCG(seed, 8))
			files := b.growTree(random)
			for range 3 {
				pack := b.pack()
				a := b.send(pack, random.IntN(int(pack.HomeScan.Bytes)/2+300), nil)
				if a.receiveErr == nil {
					b.wantSame()
					return
				}
				b.wantCode(a.receiveErr, api.CodeTransferCut, "cut")
				// Between attempts, a file is replaced at the source, and a power cut spoils one that had arrived.
				name := files[random.IntN(len(files))]
				b.must(os.RemoveAll(filepath.Join(b.from, name)))
				if random.IntN(3) == 0 {
					b.must(os.Mkdir(filepath.Join(b.from, name), 0o700))
				} else {
					b.write(name, noise(random, random.IntN(300_000)))
				}
				_ = os.WriteFile(filepath.Join(stagingDir(b.to), stagedHome, files[random.IntN(len(files))]), make([]byte, random.IntN(1000)), 0o600)
			}
			first := b.transfer()
			b.wantSame()
			if again := b.transfer(); again.Receipt != first.Receipt {
				t.Fatalf("the receipt was %+v, and is now %+v", first.Receipt, again.Receipt)
			}
			b.wantSame()
		})
	}
}

func TestAnyTreeSurvivesABackupAndNoDamagePasses(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			b, random := newBench(t), rand.New(rand.NewPCG(seed, 9))
			b.growTree(random)
			b.source.Packing.Backup = true
			var archive bytes.Buffer
			_, err := b.pack().Archive(t.Context(), &archive, nil)
			b.must(err)
			whole := archive.Bytes()
			flipped := bytes.Clone(whole)
			flipped[len(whole)/2+random.IntN(len(whole)/2)] ^= 0x55
			for _, damaged := range [][]byte{nil, whole[:random.IntN(len(whole))], whole[:len(whole)-1], flipped, append(bytes.Clone(whole), "more"...)} {
				_, err := Verify(t.Context(), bytes.NewReader(damaged), nil)
				b.wantCode(err, api.CodeBackup, "backup")
				_, err = b.receiver.Restore(t.Context(), bytes.NewReader(damaged))
				if b.wantCode(err, api.CodeBackup, "backup"); exists(stagingDir(b.to)) {
					t.Fatal("a restore that failed has left files")
				}
			}
			_, err = b.receiver.Restore(t.Context(), bytes.NewReader(whole))
			b.must(err)
			b.wantSame()
			if _, err = b.receiver.Restore(t.Context(), bytes.NewReader(whole)); fault.CodeOf(err) != api.CodeDestProject {
				t.Fatalf("a second restore: %v", err)
			}
		})
	}
}

func TestOnlyTheRestOfALargeFileIsSent(t *testing.T) {
	b := newBench(t)
	b.write("data/large", noise(rand.New(rand.NewPCG(1, 1)), 3<<20))
	b.wantCode(b.send(b.pack(), 2<<20, nil).receiveErr, api.CodeTransferCut, "cut")
	var last api.Progress
	b.receiver.Watch = func(event api.Event) {
		if event.Transfer != nil {
			last = *event.Transfer.Progress
		}
	}
	if a := b.transfer(); a.sent > 1<<20+200<<10 || a.ReusedBytes < 2<<20-200<<10 {
		t.Fatalf("%d bytes were sent, and %d reused", a.sent, a.ReusedBytes)
	}
	if last.Bytes != last.TotalBytes || last.Files != 2 {
		t.Fatalf("progress ended at %+v", last)
	}
	b.wantSame()
}

func TestNothingIsPublishedUnlessTheSourceHandsOver(t *testing.T) {
	b := newBench(t)
	a := b.send(b.pack(), -1, errors.New("cannot retire"))
	b.wantCode(a.sendErr, fault.CodeFailed, "cannot retire")
	b.wantCode(a.receiveErr, api.CodeTransferCut, "cut")
}

func TestAHomeThatWasPublishedAndNotRegisteredIsRegistered(t *testing.T) {
	b := newBench(t)
	first := b.transfer()
	_, err := b.receiver.Registry.RemoveProject(t.Context(), "new", nil)
	b.must(err)
	if again := b.transfer(); again.Receipt != first.Receipt || again.Project.Home != b.to {
		t.Fatalf("got %+v", again)
	}
}

func TestASourceThatChangesIsNotHandedOver(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*bench){
		"data/note":  func(b *bench) { b.write("data/note", "hello again") },
		"data/added": func(b *bench) { b.write("data/added", "") },
		"data/":      func(b *bench) { b.must(os.Remove(b.from + "/data/note")) },
		"the home":   func(b *bench) { b.write(accountsFile, "[{}]") },
	} {
		t.Run(name, func(t *testing.T) {
			b := newBench(t)
			b.write(accountsFile, "[]")
			pack := b.pack()
			change(b)
			a := b.send(pack, -1, nil)
			if b.wantCode(a.sendErr, api.CodeSourceChanged, name); a.handedOver {
				t.Fatal("it was handed over")
			}
		})
	}
}

func TestAFullDiskIsNamed(t *testing.T) {
	b := newBench(t)
	b.wantCode(explainDamage(&os.PathError{Op: "write", Path: "x", Err: unix.ENOSPC}), api.CodeNoSpace, "disk is full")
	huge := manifestOf(api.Entry{Path: "data", Kind: api.KindDirectory})
	for i := range maxTotalSize / maxFileSize {
		huge = manifestOf(append(huge.entries, api.Entry{Path: fmt.Sprint(i), Kind: api.KindFile, Size: maxFileSize, SHA256: emptySum})...)
	}
	if report, _ := b.receiver.Inspect(t.Context()); report.FreeBytes > maxTotalSize {
		t.Skip("this disk has room for the largest home")
	}
	b.wantCode(b.offer(huge, ""), api.CodeNoSpace, "MiB are needed")
}
