// Draws a board. The relay has chosen every word, colour and button; this only copies them into the page.
// Nodes are kept and changed in place, so that focus and selection survive a redraw.

const byId = (id) => document.getElementById(id);
const joined = (parts, between) => parts.filter(Boolean).join(between);

function partsOf(node) {
  node.parts ??= Object.fromEntries([...node.querySelectorAll("[data-part]")].map((part) => [part.dataset.part, part]));
  return node.parts;
}

export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

function show(node, text) {
  write(node, text);
  node.hidden = !text;
}

function tint(node, badge, style = "") {
  write(node, badge.text);
  node.className = `${style} ${badge.tone}`;
}

// list makes parent hold one node for each item, in order, after whatever else it holds.
function list(parent, template, items, keyOf, drawOne) {
  const old = new Map([...parent.children].filter((node) => node.dataset.key).map((node) => [node.dataset.key, node]));
  const wanted = new Set(items.map(keyOf));
  old.forEach((node, key) => wanted.has(key) || node.remove());
  let next = [...parent.children].find((node) => node.dataset.key) ?? null;
  for (const item of items) {
    const node = old.get(keyOf(item)) ?? byId(template).content.firstElementChild.cloneNode(true);
    node.dataset.key = keyOf(item);
    if (node === next) next = node.nextElementSibling;
    else parent.insertBefore(node, next);
    drawOne(partsOf(node), item, node);
  }
}

function explain(problem) {
  if (!problem) return "";
  return joined([
    problem.message ?? problem.error,
    ...(problem.log ?? []).map((line) => `| ${line}`),
    problem.hint && `Hint: ${problem.hint}`,
    ...(problem.nextActions ?? []).map((command) => `Try: ${command}`),
  ], "\n");
}

const rowOf = ({ machine, project }) => ({ machine, project });
const nameOf = ({ machine, project }) => joined([machine, project], "/");

// drawButton gives a button its offer: what a press does, and to which row. Its name says both, and is what a screen reader reads.
function drawButton(node, button, row, page) {
  const name = `${button.label} ${button.about ?? nameOf(row)}`;
  write(node, button.label);
  node.offer = { ...button, name, row: rowOf(row), fullName: row.fullName };
  node.title = button.refusal ?? "";
  node.classList.toggle("danger", Boolean(button.warning));
  node.setAttribute("aria-label", name);
  node.setAttribute("aria-disabled", String(Boolean(button.refusal) || page.pending.has(name)));
}

function drawButtons(parent, buttons, row, page) {
  list(parent, "button", buttons, (button) => button.action, (_, button, node) => drawButton(node, button, row, page));
}

function drawReports(parent, reports, page, named) {
  list(parent, "report", reports, (report) => String(report.number), (parts, report, node) => {
    node.className = `report ${report.tone}`;
    write(parts.title, joined([named && nameOf(report), report.title], ": "));
    write(parts.text, joined([explain(report.failure), ...report.warnings ?? []], "\n"));
    drawButton(parts.dismiss, { action: "dismiss", label: "Dismiss", about: `${nameOf(report)}: ${report.title}`, report }, report, page);
  });
}

function drawProject(parts, project, node, page) {
  const hadFocus = node.contains(document.activeElement);
  node.dataset.project = project.project;
  node.ariaLabel = project.fullName;
  write(parts.name, project.name);
  write(parts.key, project.project);
  parts.key.title = project.home;
  write(parts.default, project.isDefault ? "Default" : "");
  write(parts.chosen, project.selected ? "selected" : "");
  tint(parts.state, project.state, "signal");

  tint(parts.trading, project.trading);
  write(parts.mode, project.mode);
  tint(parts.guard, project.guard);
  parts.guard.title = project.guardLine;
  tint(parts.backup, project.backup);
  parts.backupCell.hidden = !project.backup.text;

  const [main, ...others] = project.buttons;
  drawButton(parts.main, main, project, page);
  drawButtons(parts.buttons, others, project, page);

  // Progress takes the place of the details, so that a command moves no row while it runs.
  show(parts.progress, project.progress);
  parts.details.hidden = Boolean(project.progress);
  tint(parts.health, project.health);
  write(parts.version, project.version);
  write(parts.uptime, project.uptime);
  tint(parts.age, project.age);

  show(parts.work, project.work);
  tint(parts.note, { text: joined([explain(project.issue), project.note], "\n"), tone: project.noteTone }, "text");
  list(parts.concerns, "concern", project.concerns, (concern) => concern.text, (_, concern, node) => tint(node, concern, "text"));
  drawButtons(parts.remedies, project.remedies, project, page);
  drawReports(parts.reports, [...project.reports, ...page.reports.filter((report) => nameOf(report) === nameOf(project))], page, false);
  if (hadFocus && !node.contains(document.activeElement)) node.focus({ preventScroll: true }); // its button is gone
}

function drawMachine(parts, machine, page) {
  write(parts.name, machine.name);
  tint(parts.signal, machine.state, "signal");
  write(parts.facts, machine.facts);
  parts.retry.hidden = !machine.retry;
  if (machine.retry) drawButton(parts.retry, machine.retry, { machine: machine.key }, page);
  show(parts.note, joined([explain(machine.issue), machine.note], "\n"));
  list(parts.projects, "project", machine.projects, nameOf, (row, project, node) => drawProject(row, project, node, page));
}

function drawSelected({ status, latencyMs, signInUrl, view }, page) {
  const parts = partsOf(byId("selected")), target = status.target;
  byId("selected").hidden = !page.live;
  write(parts.name, target ? `${target.projectName} on ${target.machineName}` : "No project is selected");
  tint(parts.signal, view.selected, "signal");
  const route = joined([target?.transport, latencyMs != null && `${Math.ceil(latencyMs)} ms`], " · ");
  write(parts.route, route || "Open a running one to put its Web UI in this browser.");
  write(parts.link, status.targetUrl ?? "");
  parts.link.href = signInUrl ?? status.targetUrl ?? "/";
  parts.address.hidden = !target;
  drawButton(parts.reconnect, { action: "reconnect", label: "Reconnect" }, target ?? {}, page);
  drawButton(parts.disconnect, { action: "disconnect", label: "Disconnect" }, target ?? {}, page);
  show(parts.note, joined([
    explain(status.targetIssue),
    status.usualPort && `Its usual port, ${status.usualPort}, is taken, so this address is only for now.`,
    status.defaultSaveError,
  ], "\n"));
}

// draw shows board. page says whether boards are still arriving, which buttons await an answer, and what failed to reach the relay.
export function draw(board, page) {
  const view = page.live ? board.view : board.silentView;
  write(byId("summary"), view.summary);
  drawSelected(board, page);
  show(byId("issue"), explain(board.fleet.issue));
  const rows = new Set(view.machines.flatMap((machine) => machine.projects.map(nameOf)));
  drawReports(byId("reports"), [...view.reports, ...page.reports.filter((report) => !rows.has(nameOf(report)))], page, true);
  list(byId("machines"), "machine", view.machines, (machine) => machine.key, (parts, machine) => drawMachine(parts, machine, page));
  byId("next").hidden = view.steps.length === 0;
  list(byId("steps"), "step", view.steps, (step) => step.text, (parts, step) => {
    write(parts.text, step.text);
    show(parts.command, step.command);
  });
  byId("activity").hidden = board.events.length === 0;
  list(byId("events"), "event", board.events.slice(-8).reverse(), (event) => String(event.number), (parts, event) => {
    write(parts.at, new Date(event.at).toLocaleTimeString());
    write(parts.text, `${event.machine}/${event.project}: ${event.text}`);
  });
}
