// Draws a board. Nodes are kept and changed in place, so that focus and selection survive a redraw.

// A reading older than this says nothing of the present.
export const staleAfterSeconds = 8;

const tones = {
  running: "good", healthy: "good", online: "good", local: "good",
  starting: "warn", stopping: "warn", degraded: "warn", reconnecting: "warn", unknown: "warn", owned_elsewhere: "warn",
  unhealthy: "bad", unreachable: "bad", unavailable: "bad", offline: "bad", unauthorized: "bad", incompatible: "bad", error: "bad",
};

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

function tint(node, word, style = "") {
  write(node, word.replace("_", " "));
  node.className = `${style} ${Object.hasOwn(tones, word) ? tones[word] : "dim"}`;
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

function duration(seconds) {
  const minutes = Math.floor(seconds / 60), hours = Math.floor(minutes / 60);
  if (hours >= 24) return `${Math.floor(hours / 24)}d ${hours % 24}h`;
  if (hours > 0) return `${hours}h ${minutes % 60}m`;
  return minutes > 0 ? `${minutes}m` : `${Math.floor(seconds)}s`;
}

const ageOf = (machine) => machine.answeredAt ? Math.max(0, (Date.now() - Date.parse(machine.answeredAt)) / 1000) : Infinity;
const isFresh = (machine, view) => view.live && !machine.issue && ageOf(machine) < staleAfterSeconds;

function offer(button, label, name, enabled) {
  write(button, label);
  button.setAttribute("aria-label", `${label} ${name}`);
  button.setAttribute("aria-disabled", String(!enabled));
}

function drawProject(parts, project, node, machine, board, view) {
  const name = `${machine.key}/${project.key}`, fresh = isFresh(machine, view), runtime = fresh ? project.runtime : {};
  const state = fresh ? project.state : "unknown", target = board.status.target;
  Object.assign(node.dataset, { machine: machine.key, project: project.key, name: `${project.displayName} on ${machine.displayName}` });
  write(parts.name, project.displayName);
  write(parts.key, project.key);
  parts.key.title = project.home ?? "";
  write(parts.default, project.isDefault ? "Default" : "");
  write(parts.chosen, view.live && target?.machine === machine.key && target.projectId === project.id ? "selected" : "");
  tint(parts.state, state, "signal");
  tint(parts.health, (fresh || view.live && machine.issue) && project.health || "–");
  write(parts.version, runtime.productVersion ?? "–");
  write(parts.provider, runtime.provider ?? "");
  write(parts.uptime, runtime.uptimeSeconds == null ? "–" : duration(runtime.uptimeSeconds + ageOf(machine)));
  write(parts.age, `${duration(ageOf(machine))} ago`);
  parts.age.className = fresh ? "dim" : "warn";

  const work = view.live && board.work?.machine === machine.key && board.work.project === project.key && board.work;
  const idle = fresh && !work && !view.pending.has(name), down = ["absent", "retired"].includes(state);
  parts.main.dataset.action = down ? "start" : "open";
  offer(parts.main, down ? "Start" : "Open", name, idle && ["absent", "running"].includes(state));
  offer(parts.restart, "Restart", name, idle && !down && state !== "error");
  offer(parts.stop, "Stop", name, idle && !down && state !== "error");

  let note = explain(project.issue) || runtime.detail || "";
  if (!fresh) note = `Last seen: ${(project.lastState ?? project.state).replace("_", " ")}`;
  if (work) note = `${work.action}: ${work.stage || "asking"}…`;
  write(parts.note, note);
  parts.noteRow.hidden = !note;
}

function drawMachine(parts, machine, board, view) {
  const silent = !view.live || (machine.answeredAt && !machine.issue && !isFresh(machine, view));
  const projects = (machine.lastSeen ?? machine.projects).filter((project) => !project.hidden);
  write(parts.name, machine.displayName);
  tint(parts.signal, silent ? "unknown" : machine.state, "signal");
  write(parts.facts, joined([machine.sshTarget, machine.hostname, machine.platform && `${machine.platform}/${machine.arch}`], " · "));
  show(parts.note, joined([machine.sameAs && `This is the same machine as ${machine.sameAs}.`, explain(machine.issue)], "\n"));
  parts.table.hidden = projects.length === 0;
  list(parts.table.firstElementChild, "project", projects, (project) => `${machine.key}/${project.key}`,
    (row, project, node) => drawProject(row, project, node, machine, board, view));
}

function drawSelected({ status, latencyMs, signInUrl }, view) {
  const parts = partsOf(byId("selected")), target = status.target;
  byId("selected").hidden = !view.live;
  write(parts.name, target ? `${target.projectName} on ${target.machineName}` : "No project is selected");
  tint(parts.signal, !target ? "" : status.forwardOpen ? status.targetHealth : status.targetConnection, "signal");
  write(parts.route, target ? joined([target.transport, latencyMs != null && `${Math.ceil(latencyMs)} ms`], " · ") : "Open a running one to put its Web UI in this browser.");
  write(parts.link, status.targetUrl ?? "");
  parts.link.href = signInUrl ?? status.targetUrl ?? "/";
  parts.address.hidden = parts.buttons.hidden = !target;
  show(parts.note, joined([
    explain(status.targetIssue),
    status.usualPort && `Its usual port, ${status.usualPort}, is taken, so this address is only for now.`,
    status.defaultSaveError,
  ], "\n"));
}

// draw shows board. view says whether it is still live, and which projects have a command pending.
export function draw(board, view) {
  const machines = board.fleet.machines, distinct = machines.filter((machine) => !machine.sameAs);
  const fresh = distinct.filter((machine) => isFresh(machine, view));
  const running = fresh.flatMap((machine) => machine.projects).filter((project) => !project.hidden && project.state === "running");
  write(byId("summary"), view.live ? `${running.length} running · ${fresh.length} of ${distinct.length} machines answering` : "");
  drawSelected(board, view);
  show(byId("issue"), explain(board.fleet.issue));
  list(byId("machines"), "machine", machines, (machine) => machine.key, (parts, machine) => drawMachine(parts, machine, board, view));
  byId("activity").hidden = board.events.length === 0;
  list(byId("events"), "event", board.events.slice(-8).reverse(), (event) => String(event.number), (parts, event) => {
    write(parts.at, new Date(event.at).toLocaleTimeString());
    write(parts.text, `${event.machine}/${event.project}: ${event.text}`);
  });
}
