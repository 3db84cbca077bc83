package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"alicectl/agent/api"
)

// observer reads the files with code of its own, so that a fault in the product's readers cannot hide one in its writers.
type observer struct {
	*world
	snapshot
}

// observe describes the world, given its Runtimes. It looks up those operation ids in the journals.
func (w *world) observe(runtimes map[project]homeState, ids []string) snapshot {
	o := observer{w, snapshot{facts: facts{}, homes: runtimes, journal: map[string]journalEntry{}}}
	for _, site := range w.sites() {
		o.readConfig(site)
		o.readMachines(site)
		o.readJournal(site, ids)
		homes, _ := os.ReadDir(w.homesDir(site)) // a home that cannot be seen is missed
		for _, entry := range homes {
			if strings.HasPrefix(entry.Name(), ".") {
				o.staging = append(o.staging, filepath.Join(w.homesDir(site), entry.Name()))
			} else {
				o.readHome(project{site, entry.Name()})
			}
		}
	}
	return o.snapshot
}

// read returns nil for a file that is absent.
func (o *observer) read(path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		o.damage = append(o.damage, err.Error())
	}
	return data
}

func decode[T any](o *observer, path string, data []byte) (value T) {
	if err := json.Unmarshal(data, &value); data != nil && err != nil {
		o.damage = append(o.damage, fmt.Sprintf("%s: %v", path, err))
	}
	return value
}

func readJSON[T any](o *observer, path string) T { return decode[T](o, path, o.read(path)) }

func (o *observer) readConfig(site string) {
	config := readJSON[struct {
		DefaultProject string
		Alicectl       struct{ DefaultTarget *api.Pair }
		Projects       map[string]struct {
			Home     string
			Alicectl struct {
				Env     map[string]string
				Retired bool
			}
		}
	}](o, o.supervisorFile(site, "config.json"))
	if pair := config.Alicectl.DefaultTarget; pair != nil {
		o.facts[defaultOf(site)] = pair.String()
	} else if config.DefaultProject != "" {
		o.facts[defaultOf(site)] = api.Pair{Machine: api.LocalMachine, Project: config.DefaultProject}.String()
	}
	for key, entry := range config.Projects {
		p := project{site, key}
		o.facts[registration(p)] = entry.Home
		for name, value := range entry.Alicectl.Env {
			o.facts[fact{p, factSetting, "env." + name}] = value
		}
		if entry.Alicectl.Retired {
			o.facts[retirement(p)] = "true"
		}
	}
}

func (o *observer) readMachines(site string) {
	file := readJSON[struct {
		Machines map[string]struct {
			ID, DisplayName string
			Enabled         bool
		}
	}](o, o.supervisorFile(site, "machines.json"))
	for key, machine := range file.Machines {
		o.facts[machineFact(site, key, "id")] = machine.ID
		o.facts[machineFact(site, key, "label")] = machine.DisplayName
		o.facts[machineFact(site, key, "enabled")] = strconv.FormatBool(machine.Enabled)
	}
}

func (o *observer) readJournal(site string, ids []string) {
	if len(ids) == 0 {
		return
	}
	records := append(o.read(o.journalFile(site)+".1"), o.read(o.journalFile(site))...)
	for _, id := range ids {
		for line := range bytes.Lines(records) {
			var record struct{ Accepted, Finished json.RawMessage }
			// A line that a full disk has torn is no record.
			if !bytes.HasPrefix(line, []byte(`{"id":"`+id+`"`)) || json.Unmarshal(line, &record) != nil {
				continue
			}
			entry := o.journal[id]
			if record.Accepted != nil {
				entry.accepted++
			} else {
				entry.finished++
			}
			o.journal[id] = entry
		}
	}
}

func (o *observer) readHome(p project) {
	dir, state := o.home(p), o.homes[p]
	state.starts = bytes.Count(o.read(filepath.Join(dir, "logs", "server.log")), []byte("[guardian] serving "))
	state.hasReceipt = o.read(filepath.Join(dir, ".openalice-transfer-receipt.json")) != nil
	state.isStandby = readJSON[struct{ Standby *struct{} }](o, filepath.Join(dir, ".alicectl-role.json")).Standby != nil
	o.homes[p] = state

	if cargo := o.read(filepath.Join(dir, cargoFile)); cargo != nil {
		o.facts[fact{p, factContent, cargoFile}] = fmt.Sprintf("%d bytes, %08x", len(cargo), crc32.ChecksumIEEE(cargo))
	}
	if o.read(filepath.Join(dir, accountsFile)) != nil {
		o.count(p, accountsFile)
	}
	inbox := filepath.Join(dir, "data", "inbox", "entries.jsonl")
	for line := range bytes.Lines(o.read(inbox)) {
		token, _, _ := strings.Cut(decode[struct{ Body string }](o, inbox, line).Body, " ")
		o.count(p, inboxEntry+token)
	}
	for _, workspace := range readJSON[struct{ Workspaces []struct{ Tag, Dir string } }](o,
		filepath.Join(dir, "workspaces", "workspaces.json")).Workspaces {
		if _, err := os.Stat(workspace.Dir); err != nil || !strings.HasPrefix(workspace.Dir, dir+"/") {
			o.damage = append(o.damage,
				fmt.Sprintf("Workspace %s of %s is said to be in %s, which is gone or outside the home", workspace.Tag, p, workspace.Dir))
		}
		o.count(p, workspaceEntry+workspace.Tag)
		o.readIssues(p, workspace.Tag, filepath.Join(workspace.Dir, ".alice", "issues"))
	}
}

func (o *observer) readIssues(p project, tag, dir string) {
	files, _ := os.ReadDir(dir) // there is none before the first Issue
	for _, file := range files {
		if id, isIssue := strings.CutSuffix(file.Name(), ".md"); isIssue {
			o.count(p, issueEntry+tag+" "+id)
		} else if strings.HasSuffix(file.Name(), ".comments.json") {
			for _, comment := range readJSON[struct{ Comments []struct{ Markdown string } }](o, filepath.Join(dir, file.Name())).Comments {
				o.count(p, commentEntry+comment.Markdown)
			}
		}
	}
}

// The beginnings of the names of what exec makes.
const (
	inboxEntry     = "inbox "
	workspaceEntry = "workspace "
	issueEntry     = "issue "
	commentEntry   = "comment "
)

func (o *observer) count(p project, name string) {
	f := fact{p, factContent, name}
	times, _ := strconv.Atoi(o.facts[f])
	o.facts[f] = strconv.Itoa(times + 1)
}
