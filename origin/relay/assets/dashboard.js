// Follows the relay's board and sends the user's commands. It keeps no fact of its own.

import { draw, explain, staleAfterSeconds, write } from "./draw.js";

const byId = (id) => document.getElementById(id);
const view = { live: false, pending: new Set() };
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
  if (board) draw(board, view);
}

function setLink(words, tone) {
  view.live = tone === "good";
  write(byId("live"), words);
  byId("live").className = `end signal ${tone}`;
  redraw();
}

// A relay that is suspended leaves its stream open, so only its silence tells.
function tick() {
  if (view.live && Date.now() - boardAt > staleAfterSeconds * 1000) setLink("the relay does not answer", "bad");
  else redraw();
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

// command returns the relay's receipt, or nothing if it has told of a failure.
async function command(path, body, subject) {
  tell("", "");
  view.pending.add(subject);
  redraw();
  try {
    const response = await ask(path, { method: "POST", body: JSON.stringify(body), headers: { "idempotency-key": crypto.randomUUID() } });
    const answer = await response.json();
    if (response.ok) {
      tell((answer.warnings ?? []).join("\n"), "warn");
      return answer;
    }
    tell(explain(answer), "bad");
  } catch {
    tell("The relay did not answer, so what came of that is not known. alicectl history will say.", "bad");
  } finally {
    view.pending.delete(subject);
    redraw();
  }
}

function confirmed(verb, name, consequence) {
  const dialog = byId("confirm");
  write(byId("question"), `${verb} ${name}?`);
  write(dialog.querySelector("p"), consequence);
  write(dialog.querySelector(".danger"), verb);
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

async function act(action, { machine, project, name } = {}) {
  const subject = `${machine}/${project}`;
  const control = () => command("projects/control", { machine, project, action }, subject);
  switch (action) {
    case "dismiss":
      return tell("", "");
    case "reconnect":
    case "disconnect":
      return command(action, {}, "");
    case "start":
      return control();
    case "stop":
      return (await confirmed("Stop", name, "Its agents and its trading stop until it is started again.")) && control();
    case "restart":
      return (await confirmed("Restart", name, "Its agents and its trading are interrupted while it restarts.")) && control();
    case "open": {
      const receipt = await command("connect", { machine, project }, subject);
      // A browser may refuse a new tab this long after the click; the link above the machines is there too.
      if (receipt?.targetUrl) window.open(receipt.signInUrl ?? receipt.targetUrl, "_blank", "noopener,noreferrer");
    }
  }
}

byId("board").addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-action]:not([aria-disabled=true])");
  if (button) act(button.dataset.action, button.closest("tbody")?.dataset);
});
byId("confirm").addEventListener("click", ({ target }) => target.matches("button") && byId("confirm").close(target.value));
byId("locked").addEventListener("submit", (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", byId("token").value.trim());
  byId("token").value = "";
  follow();
});
addEventListener("hashchange", () => { takeToken(); follow(); });
document.addEventListener("visibilitychange", follow);
setInterval(tick, 1000); // the ages go on, even if the readings do not

takeToken();
follow();
