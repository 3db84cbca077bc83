package workbench

import (
	"cmp"
	"slices"
	"strconv"

	"alicectl/agent/api"
	"alicectl/origin"
	"alicectl/origin/op"
	"alicectl/origin/transfer"
	"alicectl/origin/workbench/canvas"
)

func (u *ui) openSchedule(s subject) {
	d := &choiceDialog{title: "Scheduled backups of " + s.name(), question: "It has no schedule.", options: []option{
		{canvas.Line{canvas.Plain.Text("Back up to a restic repository")}, func() { u.scheduleToRepository(s) }},
		{canvas.Line{canvas.Plain.Text("Back up to dated files, encrypted to an age key")}, func() { u.scheduleToDirectory(s) }},
	}}
	if now := s.standing.Backup.Schedule; now != nil {
		d.question = "Its schedule is " + now.When + ", to " + now.Destination() + ". A new one replaces all of it."
	}
	if s.standing.Backup.Schedule != nil || s.standing.Backup.Failure != "" {
		d.options = append(d.options, option{canvas.Line{canvas.Plain.Text("Turn the schedule off")}, func() { u.confirmScheduleOff(s) }})
	}
	u.openDialog(d)
}

// scheduleForm asks for the times and the retention around the fields of a destination, and passes them to submit.
func (u *ui) scheduleForm(s subject, destination []*formField, submit func(op.ScheduleBackups, *form)) {
	when, keep := newField("When", "an interval such as 6h, or five cron fields"), newField("Keep last", "all; a number deletes the older ones")
	when.required = true
	f := &form{
		title: "Schedule backups of " + s.name(), verb: "schedule", fields: slices.Concat([]*formField{when}, destination, []*formField{keep}),
		intro: "The project's service makes them, on its machine.",
	}
	f.submit = func() {
		count, err := strconv.ParseUint(cmp.Or(keep.trimmed(), "0"), 10, 16)
		switch {
		case when.trimmed() == "": // the operation would take it for off
			u.notify(canvas.Warn, "When is empty")
		case err != nil:
			u.notify(canvas.Warn, "Keep last must be a number of backups, or blank")
		default:
			schedule := op.ScheduleBackups{When: when.trimmed()}
			schedule.Params.Keep.Last = int(count)
			submit(schedule, f)
			return
		}
		f.reopen(u)
	}
	u.openDialog(f)
}

func (u *ui) scheduleToRepository(s subject) {
	target := attended(s.target)
	fields := newRepositoryFields(target.Machine, true)
	u.scheduleForm(s, fields.all(), func(schedule op.ScheduleBackups, f *form) {
		u.withRepository(fields, target, f, func(repository *transfer.Repository) {
			schedule.Repository = repository
			u.setSchedule(schedule, target, f)
		})
	})
}

func (u *ui) scheduleToDirectory(s subject) {
	directory, recipient := newField("Directory", "on "+s.target.Machine.Name()), newField("Recipient", "an age public key")
	directory.required, recipient.required = true, true
	u.scheduleForm(s, []*formField{directory, recipient}, func(schedule op.ScheduleBackups, f *form) {
		schedule.Params.Output, schedule.Params.Encryption.Recipients = directory.trimmed(), []string{recipient.trimmed()}
		u.setSchedule(schedule, attended(s.target), f)
	})
}

func (u *ui) setSchedule(schedule op.ScheduleBackups, target origin.Target, from *form) {
	var status api.BackupStatus
	change := taskFor(u, schedule, target, &status)
	change.back = func() { from.reopen(u) }
	change.showResult = func(notices []string) {
		outcome := "It has no schedule"
		if set := status.Schedule; set != nil {
			outcome = "Its schedule is " + set.When + ", to " + set.Destination() + ", and keeps " + set.Keep.String()
		}
		u.showOutcome("Scheduled backups of "+target.Name(), outcome, notices)
	}
	u.runTask(change)
}

func (u *ui) confirmScheduleOff(s subject) {
	u.openDialog(&confirmDialog{
		title: "Stop backing up " + s.name() + "?", verb: "turn off",
		confirmed: func() { u.runTask(u.operationTask(op.AsAny(op.ScheduleBackups{}), attended(s.target))) },
		describe: func(text *textBlock) {
			text.add(canvas.Warn.Text("No more backups are made. Those that there are stay, and so does a repository's passphrase."))
		},
	})
}
