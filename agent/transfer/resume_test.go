package transfer

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"alicectl/agent/api"
	"alicectl/agent/api/fault"
	"alicectl/agent/snapshot"
	"alicectl/registry/file"
)

func noise(random *rand.Rand, size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(random.Int()), byte(random.Int()), byte(random.Int())}).Read(content)
	return string(content)
}

// growTree adds random things under data, and returns the files.
func (f *fixture) growTree(random *rand.Rand) (files []string) {
	stems := []string{"a", "two words", "研究", "Überprüfung", "📈", "-rf", ".hidden", "e\u0301", `"quoted" $x`, "Icon\r", `back\slash`, "new\nline"}
	if runtime.GOOS == "linux" {
		stems = append(stems, "caf\xe9")
	}
	dirs := []string{"data"}
	for i := range 5 + random.IntN(25) {
		name := fmt.Sprintf("%s/%s %d", dirs[random.IntN(len(dirs))], stems[random.IntN(len(stems))], i)
		switch kind := random.IntN(10); {
		case kind < 2:
			dirs = append(dirs, name)
			f.must(os.Mkdir(filepath.Join(f.from, name), 0o755))
		case kind < 3:
			f.must(os.Symlink([]string{"nowhere", "../data", "."}[random.IntN(3)], filepath.Join(f.from, name)))
		default:
			files = append(files, name)
			f.write(name, noise(random, []int{0, 1, random.IntN(2000), random.IntN(2000), random.IntN(400_000)}[random.IntN(5)]))
			f.must(os.Chmod(filepath.Join(f.from, name), []os.FileMode{0o644, 0o755, 0o400}[random.IntN(3)]))
			f.must(os.Chtimes(filepath.Join(f.from, name), time.Time{}, time.Unix(random.Int64N(2e9), random.Int64N(1e9))))
		}
	}
	return files
}

func TestAnyTreeArrivesWholeAfterAnyCuts(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f, random := newFixture(t), rand.New(rand.NewPCG(seed, 8))
			files := f.growTree(random)
			for range 3 {
				pack := f.pack()
				a := f.send(pack, random.IntN(int(pack.HomeScan.Bytes)/2+300), nil)
				if a.receiveErr == nil {
					f.wantSame()
					return
				}
				f.wantCode(a.receiveErr, api.CodeTransferCut, "cut")
				// Between attempts, a file is replaced at the source, and a power cut spoils one that had arrived.
				name := files[random.IntN(len(files))]
				f.must(os.RemoveAll(filepath.Join(f.from, name)))
				if random.IntN(3) == 0 {
					f.must(os.Mkdir(filepath.Join(f.from, name), 0o700))
				} else {
					f.write(name, noise(random, random.IntN(300_000)))
				}
				_ = os.WriteFile(filepath.Join(stagingDir(f.to), stagedHome, files[random.IntN(len(files))]),
					make([]byte, random.IntN(1000)), 0o600)
			}
			first := f.transfer()
			f.wantSame()
			if again := f.transfer(); !reflect.DeepEqual(again.Receipt, first.Receipt) {
				t.Fatalf("the receipt was %+v, and is now %+v", first.Receipt, again.Receipt)
			}
			f.wantSame()
		})
	}
}

func TestAnyTreeSurvivesABackupAndNoDamagePasses(t *testing.T) {
	t.Parallel()
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			f, random := newFixture(t), rand.New(rand.NewPCG(seed, 9))
			f.growTree(random)
			whole, _ := f.backUp()
			flipped := bytes.Clone(whole)
			flipped[len(whole)/2+random.IntN(len(whole)/2)] ^= 0x55
			for _, damaged := range [][]byte{
				nil, whole[:random.IntN(len(whole))], whole[:len(whole)-1], flipped, append(bytes.Clone(whole), "more"...),
			} {
				_, err := Verify(t.Context(), bytes.NewReader(damaged), nil)
				f.wantCode(err, api.CodeBackup, "backup")
				_, err = f.receiver.Restore(t.Context(), bytes.NewReader(damaged))
				f.wantCode(err, api.CodeBackup, "backup")
				if file.MayExist(stagingDir(f.to)) {
					t.Fatal("a restore that failed has left files")
				}
			}
			_, err := f.receiver.Restore(t.Context(), bytes.NewReader(whole))
			f.must(err)
			f.wantSame()
			if _, err = f.receiver.Restore(t.Context(), bytes.NewReader(whole)); fault.CodeOf(err) != api.CodeDestProject {
				t.Fatalf("a second restore: %v", err)
			}
		})
	}
}

func TestOnlyTheRestOfALargeFileIsSent(t *testing.T) {
	f := newFixture(t)
	f.write("data/large", noise(rand.New(rand.NewPCG(1, 1)), 3<<20))
	f.wantCode(f.send(f.pack(), 2<<20, nil).receiveErr, api.CodeTransferCut, "cut")
	var last api.Progress
	f.receiver.Watch = func(event api.Event) {
		if event.Transfer != nil {
			last = *event.Transfer.Progress
		}
	}
	if a := f.transfer(); a.sent > 1<<20+2*blockSize || a.ReusedBytes < 2<<20-2*blockSize {
		t.Fatalf("%d bytes were sent, and %d reused", a.sent, a.ReusedBytes)
	}
	if last.Bytes != last.TotalBytes || last.Files != 2 {
		t.Fatalf("progress ended at %+v", last)
	}
	f.wantSame()
}

func TestNothingIsPublishedUnlessTheSourceHandsOver(t *testing.T) {
	f := newFixture(t)
	a := f.send(f.pack(), -1, errors.New("cannot retire"))
	f.wantCode(a.sendErr, fault.CodeFailed, "cannot retire")
	f.wantCode(a.receiveErr, api.CodeTransferCut, "cut")
}

func TestAHomeThatWasPublishedAndNotRegisteredIsRegistered(t *testing.T) {
	f := newFixture(t)
	first := f.transfer()
	_, err := f.receiver.Registry.RemoveProject(t.Context(), "new", nil)
	f.must(err)
	if again := f.transfer(); !reflect.DeepEqual(again.Receipt, first.Receipt) || again.Project.Home != f.to {
		t.Fatalf("got %+v", again)
	}
}

func TestASourceThatChangesIsNotHandedOver(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*fixture){
		"data/note":  func(f *fixture) { f.write("data/note", "hello again") },
		"data/added": func(f *fixture) { f.write("data/added", "") },
		"changed":    func(f *fixture) { f.must(os.Remove(f.from + "/data/note")) },
		accountsFile: func(f *fixture) { f.write(accountsFile, "[{}]") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			f.write(accountsFile, "[]")
			pack := f.pack()
			writes := 0
			f.beforeWrite = func() {
				if writes++; writes == 2 { // the files of this small home go out together, once all have been read
					change(f)
				}
			}
			a := f.send(pack, -1, nil)
			f.wantCode(a.sendErr, api.CodeSourceChanged, name)
			if a.handedOver {
				t.Fatal("it was handed over")
			}
		})
	}
}

func TestAFullDiskIsNamed(t *testing.T) {
	f := newFixture(t)
	f.wantCode(explainDamage(&os.PathError{Op: "write", Path: "x", Err: unix.ENOSPC}), api.CodeNoSpace, "disk is full")
	huge := manifestOf(api.Entry{Path: "a", Kind: api.KindFile, Size: snapshot.MaxBytes, SHA256: emptySum})
	if report, _ := f.receiver.Inspect(t.Context()); report.FreeBytes > snapshot.MaxBytes {
		t.Skip("this disk has room for the largest home")
	}
	f.wantCode(f.offer(huge, "", ""), api.CodeNoSpace, "MiB are needed")
}
