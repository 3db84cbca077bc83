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

export function explain(problem) {
  if (!problem) return "";
  return joined([
    problem.message ?? problem.error,
    ...(problem.log ?? []).map((line) => `| ${line}`),
    problem.hint && `Hint: ${problem.hint}`,
    ...(problem.nextActions ?? []).map((command) => `Try: ${command}`),
  ], "\n");
}

function drawButton(node, button, project, pending) {
  const name = `${project.machine}/${project.project}`;
  write(node, button.label);
  node.offer = { button, project };
  node.title = button.refusal;
  node.classList.toggle("danger", Boolean(button.warning));
  node.setAttribute("aria-label", `${button.label} ${name}`);
  node.setAttribute("aria-disabled", String(Boolean(button.refusal) || pending.has(`${button.action} ${name}`)));
}

function drawProject(parts, project, node, pending) {
  node.dataset.project = project.project;
  write(parts.name, project.name);
  write(parts.key, project.project);
  parts.key.title = project.home;
  write(parts.default, project.isDefault ? "Default" : "");
  write(parts.chosen, project.selected ? "selected" : "");
  tint(parts.state, project.state, "signal");
  tint(parts.trading, project.trading, "signal");
  write(parts.mode, project.mode);
  tint(parts.health, project.health);
  tint(parts.guard, project.guard);
  parts.guard.title = project.guardLine;
  list(parts.concerns, "concern", project.concerns, (concern) => concern.text, (_, concern, node) => tint(node, concern, "text"));
  write(parts.version, project.version);
  write(parts.provider, project.provider);
  write(parts.uptime, project.uptime);
  tint(parts.age, project.age);

  const [main, ...others] = project.buttons;
  drawButton(parts.main, main, project, pending);
  list(parts.buttons, "button", others, (button) => button.action, (_, button, node) => drawButton(node, button, project, pending));

  const note = joined([project.note, explain(project.issue)], "\n");
  write(parts.note, note);
  show(parts.work, project.work);
  parts.noteRow.hidden = !note && !project.work && project.concerns.length === 0;
}

function drawMachine(parts, machine, pending) {
  write(parts.name, machine.name);
  tint(parts.signal, machine.state, "signal");
  write(parts.facts, machine.facts);
  show(parts.note, joined([machine.note, explain(machine.issue)], "\n"));
  parts.table.hidden = machine.projects.length === 0;
  list(parts.table.firstElementChild, "project", machine.projects, (project) => `${project.machine}/${project.project}`,
    (row, project, node) => drawProject(row, project, node, pending));
}

function drawSelected({ status, latencyMs, signInUrl, view }, live) {
  const parts = partsOf(byId("selected")), target = status.target;
  byId("selected").hidden = !live;
  write(parts.name, target ? `${target.projectName} on ${target.machineName}` : "No project is selected");
  tint(parts.signal, view.selected, "signal");
  const route = joined([target?.transport, latencyMs != null && `${Math.ceil(latencyMs)} ms`], " · ");
  write(parts.route, route || "Open a running one to put its Web UI in this browser.");
  write(parts.link, status.targetUrl ?? "");
  parts.link.href = signInUrl ?? status.targetUrl ?? "/";
  parts.address.hidden = parts.buttons.hidden = !target;
  show(parts.note, joined([
    explain(status.targetIssue),
    status.usualPort && `Its usual port, ${status.usualPort}, is taken, so this address is only for now.`,
    status.defaultSaveError,
  ], "\n"));
}

// draw shows board. live says whether boards are still arriving, and pending holds the commands that await an answer.
export function draw(board, { live, pending }) {
  const view = live ? board.view : board.silentView;
  write(byId("summary"), view.summary);
  drawSelected(board, live);
  show(byId("issue"), explain(board.fleet.issue));
  list(byId("machines"), "machine", view.machines, (machine) => machine.key, (parts, machine) => drawMachine(parts, machine, pending));
  byId("activity").hidden = board.events.length === 0;
  list(byId("events"), "event", board.events.slice(-8).reverse(), (event) => String(event.number), (parts, event) => {
    write(parts.at, new Date(event.at).toLocaleTimeString());
    write(parts.text, `${event.machine}/${event.project}: ${event.text}`);
  });
}
