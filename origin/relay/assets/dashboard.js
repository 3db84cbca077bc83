// Follows the relay's board and sends the user's commands. It keeps no fact of its own.

import { draw, explain, write } from "./draw.js";

const byId = (id) => document.getElementById(id);
const page = { live: false, pending: new Set() };
let board = null;
let boardAt = 0;
let following = new AbortController();

// The token is kept for this tab and this origin only, so that a reload works.
function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    sessionStorage.setItem("token", given);
    history.replaceState(null, "", "/");
  }
}

function ask(path, options) {
  const authorization = `Bearer ${encodeURIComponent(sessionStorage.getItem("token"))}`;
  return fetch(`/relay/v1/${path}`, { ...options, headers: { ...options.headers, authorization } });
}

function redraw() {
  if (board) draw(board, page);
}

function setLink(words, tone) {
  page.live = tone === "good";
  write(byId("live"), words);
  byId("live").className = `end signal ${tone}`;
  redraw();
}

// A relay that is suspended leaves its stream open, so only its silence shows that.
function checkSilence() {
  if (page.live && Date.now() - boardAt > board.silentAfterMs) setLink("the relay does not answer", "bad");
}

function lock() {
  byId("locked").hidden = false;
  byId("board").hidden = true;
  setLink("locked", "dim");
  byId("token").focus();
}

async function readBoards(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = "", part; !(part = await reader.read()).done;) {
    const events = (text + part.value).split("\n\n");
    text = events.pop();
    if (events.length > 0) {
      board = JSON.parse(events.at(-1).slice("data: ".length));
      boardAt = Date.now();
      byId("locked").hidden = true;
      byId("board").hidden = false;
      setLink("live", "good");
    }
  }
}

// follow streams boards while the tab can be seen. The relay reads the fleet only while someone follows it.
async function follow() {
  following.abort();
  const { signal } = (following = new AbortController());
  if (!sessionStorage.getItem("token")) return lock();
  if (document.hidden) return setLink("paused", "dim");
  while (!signal.aborted) {
    try {
      const response = await ask("fleet", { headers: { accept: "text/event-stream" }, signal });
      if (response.status === 401) return lock();
      if (response.ok) await readBoards(response);
    } catch {
      // Said below, however the stream ended.
    }
    if (signal.aborted) return;
    setLink("the relay does not answer", "bad");
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

function tell(text, tone) {
  byId("message").className = `card ${tone}`;
  byId("message").hidden = !text;
  write(byId("message").querySelector("p"), text);
}

// command returns the relay's answer, after showing its failure and its warnings. It returns nothing if there was no answer.
async function command(path, body, subject) {
  tell("", "");
  page.pending.add(subject);
  redraw();
  try {
    const response = await ask(path, { method: "POST", body: JSON.stringify(body), headers: { "idempotency-key": crypto.randomUUID() } });
    const answer = await response.json();
    const warnings = answer.warnings ?? [];
    if (response.ok) tell(warnings.join("\n"), "warn");
    else tell([explain(answer), ...warnings].join("\n"), "bad");
    return answer;
  } catch {
    tell("The relay did not answer, so the result is not known. Run alicectl history to see it.", "bad");
  } finally {
    page.pending.delete(subject);
    redraw();
  }
}

async function confirmed(verb, name, consequence) {
  const dialog = byId("confirm");
  // A question can arrive while another is open, and one click must not answer both.
  while (dialog.open) await new Promise((resolve) => dialog.addEventListener("close", () => setTimeout(resolve), { once: true }));
  write(byId("question"), `${verb} ${name}?`);
  write(dialog.querySelector("p"), consequence);
  write(dialog.querySelector(".danger"), verb);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

// press sends the command of one of a project's buttons, once the user has agreed to its warning.
async function press({ button, project: { machine, project, fullName } }) {
  const subject = `${button.action} ${machine}/${project}`;
  if (button.action === "open") {
    const answer = await command("connect", { machine, project }, subject);
    // A browser may refuse a new tab this long after the click; the link above the machines is there too.
    if (answer?.targetUrl) window.open(answer.signInUrl ?? answer.targetUrl, "_blank", "noopener,noreferrer");
  } else if (!button.warning || await confirmed(button.label, fullName, button.warning)) {
    const body = { machine, project, action: button.action, confirm: Boolean(button.warning) };
    const answer = await command("projects/control", body, subject);
    if (answer?.code !== "ENOTIDLE") return;
    tell(`Nothing was changed: ${answer.error}`, "warn");
    if (await confirmed("Interrupt", fullName, `The ${answer.error}. Going ahead drops those orders and ends those tasks.`)) {
      await command("projects/control", { ...body, interrupt: true }, subject);
    }
  }
}

byId("board").addEventListener("click", ({ target }) => {
  const node = target.closest("button:not([aria-disabled=true])");
  if (node?.offer) press(node.offer);
  else if (node?.dataset.route) command(node.dataset.route, {}, "");
});
byId("dismiss").addEventListener("click", () => tell("", ""));
byId("confirm").addEventListener("click", ({ target }) => target.matches("button") && byId("confirm").close(target.value));
byId("locked").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  follow();
});
addEventListener("hashchange", () => { takeToken(); follow(); });
document.addEventListener("visibilitychange", follow);
setInterval(checkSilence, 1000);

takeToken();
follow();
