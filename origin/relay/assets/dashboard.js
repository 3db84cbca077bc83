// Follows the relay's board and sends the user's commands. It keeps no fact of its own.

import { draw, write } from "./draw.js";
import { guardClicks, steadily, unsettle, unsettleAll } from "./steady.js";

const byId = (id) => document.getElementById(id);
// pending has the names of the buttons that await an answer. reports are the failures that the relay could not keep.
const page = { live: false, pending: new Set(), reports: [] };
let board = null;
let boardAt = 0;
let following = new AbortController();
let tipTimer;

// The token is kept for this tab and this origin only, so that a reload works.
function keepToken(token) {
  sessionStorage.setItem("token", token);
  sessionStorage.removeItem("accepted");
}

// A tab whose new token has been accepted passes it to the dashboards that an earlier run left open at the same address.
// It stays in the browser: the relay cannot know an earlier run's token, and gives its own to nobody who asks.
const otherTabs = new BroadcastChannel("token");

function noteAccepted() {
  if (!sessionStorage.getItem("accepted")) otherTabs.postMessage(sessionStorage.getItem("token"));
  sessionStorage.setItem("accepted", "yes");
}

otherTabs.addEventListener("message", ({ data }) => {
  if (!sessionStorage.getItem("accepted") || data === sessionStorage.getItem("token")) return;
  sessionStorage.setItem("token", data);
  follow();
});

function takeToken() {
  const given = new URLSearchParams(location.hash.slice(1)).get("token");
  if (given) {
    keepToken(given);
    history.replaceState(null, "", "/");
  }
}

function ask(path, options) {
  const authorization = `Bearer ${encodeURIComponent(sessionStorage.getItem("token"))}`;
  return fetch(`/relay/v1/${path}`, { ...options, headers: { ...options.headers, authorization } });
}

// redraw makes every change to the page, so that no control moves unnoticed.
function redraw(alsoChange) {
  steadily(() => {
    alsoChange?.();
    if (board) draw(board, page);
  });
}

function setLink(words, tone) {
  page.live = tone === "good";
  redraw(() => {
    write(byId("live"), words);
    byId("live").className = `end signal ${tone}`;
    byId("lost").hidden = tone !== "bad";
    byId("locked").hidden = words !== "locked";
    byId("board").hidden = words === "locked" || !board;
  });
}

const lose = () => setLink("the relay does not answer", "bad");

// A relay that is suspended leaves its stream open, so only its silence shows that.
function checkSilence() {
  if (page.live && Date.now() - boardAt > board.silentAfterMs) lose();
}

function lock() {
  board = null;
  byId("refused").hidden = !sessionStorage.getItem("token");
  write(byId("refused"), sessionStorage.getItem("accepted")
    ? "The relay has been started again, so this tab's token no longer works. The tab comes back once you open the new Dashboard address in this browser."
    : "That token is not this relay's.");
  write(byId("summary"), "");
  setLink("locked", "dim");
  byId("token").focus();
}

async function readBoards(response) {
  noteAccepted();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = "", part; !(part = await reader.read()).done;) {
    const events = (text + part.value).split("\n\n");
    text = events.pop();
    if (events.length > 0) {
      board = JSON.parse(events.at(-1).slice("data: ".length));
      boardAt = Date.now();
      setLink("live", "good");
    }
  }
}

// follow streams boards while the tab can be seen. The relay reads the fleet only while someone follows it.
async function follow() {
  following.abort();
  const { signal } = (following = new AbortController());
  if (!sessionStorage.getItem("token")) return lock();
  if (document.hidden) return byId("locked").hidden && setLink("paused", "dim");
  while (!signal.aborted) {
    try {
      const response = await ask("fleet", { headers: { accept: "text/event-stream" }, signal });
      if (response.status === 401) return lock();
      if (response.ok) await readBoards(response);
    } catch {
      // Said below, however the stream ended.
    }
    if (signal.aborted) return;
    lose();
    await new Promise((resolve) => setTimeout(resolve, 1000));
  }
}

// tip says something for a moment, over the page, where it moves nothing.
function tip(text) {
  const node = byId("tip");
  write(node, text);
  node.hidePopover();
  node.showPopover();
  clearTimeout(tipTimer);
  tipTimer = setTimeout(() => node.hidePopover(), 4000);
}

// send returns the relay's answer to an offer. The board shows most failures, and the page keeps the rest.
async function send({ name, label, row }, path, options) {
  const keep = (failure) => page.reports.push({ ...row, number: crypto.randomUUID(), own: true, title: `${label} did not get through`, tone: "bad", failure });
  page.pending.add(name);
  redraw();
  try {
    const response = await ask(path, options);
    const answer = await response.json();
    if (!response.ok && !answer.report && response.status !== 409) keep(answer);
    return answer;
  } catch {
    keep({ message: "The relay did not answer, so the result is not known.", nextActions: ["alicectl history --all"] });
  } finally {
    page.pending.delete(name);
    redraw();
  }
}

const post = (offer, path, body) =>
  send(offer, path, { method: "POST", body: JSON.stringify(body), headers: { "idempotency-key": crypto.randomUUID() } });

async function confirmed(verb, name, consequence) {
  const dialog = byId("confirm");
  // A question can arrive while another is open, and one click must not answer both.
  while (dialog.open) await new Promise((resolve) => dialog.addEventListener("close", () => setTimeout(resolve), { once: true }));
  write(byId("question"), `${verb} ${name}?`);
  write(dialog.querySelector("p"), consequence);
  write(dialog.querySelector(".danger"), verb);
  dialog.returnValue = "";
  dialog.showModal();
  unsettleAll();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

// operate runs an operation on a project, once the user has agreed to its warning.
async function operate(offer) {
  if (offer.warning && !await confirmed(offer.label, offer.fullName, offer.warning)) return;
  const body = { ...offer.row, action: offer.action, confirm: Boolean(offer.warning) };
  const answer = await post(offer, "projects/control", body);
  if (answer?.code !== "ENOTIDLE") return;
  if (await confirmed("Interrupt", offer.fullName, `The ${answer.error}. Going ahead drops those orders and ends those tasks.`)) {
    await post(offer, "projects/control", { ...body, interrupt: true });
  }
}

async function open(offer) {
  const answer = await post(offer, "connect", offer.row);
  // A browser may refuse a new tab this long after the click; the link above the machines is there too.
  if (answer?.targetUrl) window.open(answer.signInUrl ?? answer.targetUrl, "_blank", "noopener,noreferrer");
}

function dismiss(offer) {
  if (!offer.report.own) return send(offer, `reports/${offer.report.number}`, { method: "DELETE" });
  page.reports = page.reports.filter((report) => report !== offer.report);
  redraw();
}

const presses = {
  open, dismiss,
  retry: (offer) => post(offer, "retry", offer.row),
  reconnect: (offer) => post(offer, "reconnect", {}),
  disconnect: (offer) => post(offer, "disconnect", {}),
};

guardClicks(() => tip("That button had just moved or changed, so nothing was done. Press it again if it is the one that you meant."));
byId("board").addEventListener("click", ({ target }) => {
  const node = target.closest("button"), offer = node?.offer;
  if (!offer || page.pending.has(offer.name)) return;
  if (offer.refusal) return tip(`Cannot ${offer.label.toLowerCase()}: ${offer.refusal}.`);
  unsettle(node);
  (presses[offer.action] ?? operate)(offer);
});
byId("confirm").addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  byId("confirm").close(target.value);
  unsettleAll(); // the page's own buttons are under the pointer now
});
byId("locked").addEventListener("submit", (event) => {
  event.preventDefault();
  keepToken(byId("token").value.trim());
  byId("token").value = "";
  follow();
});
addEventListener("hashchange", () => { takeToken(); follow(); });
document.addEventListener("visibilitychange", follow);
setInterval(checkSilence, 1000);

takeToken();
follow();
