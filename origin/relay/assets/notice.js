// Added to a project's pages. It says why the project cannot be reached, and reloads the page after an outage that failed
// one of its requests. Where a reload could lose something, it offers one instead.

const style = new CSSStyleSheet();
style.replaceSync(`
  :host { all: initial }
  div { inset: 8px 8px auto; max-width: 640px; margin: 0 auto; padding: 10px 14px; border: 1px solid #e8b653; border-radius: 10px;
    background: #191d23; color: #e6e9ed; font: 14px/1.45 system-ui, sans-serif; overflow-wrap: anywhere; box-shadow: 0 6px 24px #0006 }
  b { color: #e8b653 }
  p { margin: 2px 0 0; white-space: pre-wrap }
  button { margin: 8px 8px 0 0; padding: 5px 12px; border: 1px solid #9ba4b0; border-radius: 6px; background: none; color: inherit; font: inherit;
    cursor: pointer }`);

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
const host = make("alicectl-notice"), box = make("div", { role: "status", popover: "manual" });
const heading = make("b"), text = make("p");
const reload = make("button", { textContent: "Reload", onclick: unlessSudden(() => location.reload()) });
const dismiss = make("button", { textContent: "Dismiss", onclick: unlessSudden(putAway) });
box.append(heading, text, reload, dismiss);
host.attachShadow({ mode: "open" }).append(box);
host.shadowRoot.adoptedStyleSheets = [style];

// known is the relay's state when the page was last whole, and latest its newest.
let known, latest;
// dismissed is the heading of a notice that the user has put away, and shownAt is when the present one appeared.
let dismissed, shownAt;

// unlessSudden ignores a click that was meant for what the notice has just covered.
function unlessSudden(act) {
  return () => performance.now() - shownAt > 700 && act();
}

function putAway() {
  if (reload.hidden) dismissed = heading.textContent;
  else known = latest;
  host.remove();
}

const typedIn = new Set();
addEventListener("input", (event) => typedIn.add(event.composedPath()[0]), true);

function hasTypedText() {
  for (const field of typedIn) if (!field.isConnected) typedIn.delete(field);
  return [...typedIn].some((field) => field.value ?? field.textContent);
}

function show(title, lines, offersReload = false) {
  if (title === dismissed) return;
  const body = lines.filter(Boolean).join("\n");
  if (heading.textContent !== title || !host.isConnected) shownAt = performance.now();
  if (heading.textContent !== title) heading.textContent = title;
  if (text.textContent !== body) text.textContent = body;
  reload.hidden = !offersReload;
  if (host.isConnected) return;
  document.documentElement.append(host);
  box.showPopover?.(); // above all that the page has
}

const name = () => latest ? `${latest.project} on ${latest.machine}` : "This project";

function drawServing() {
  dismissed = undefined;
  if (latest.unanswered > 0 && (latest.unanswered !== known.unanswered || latest.run !== known.run)) {
    show("A change was sent and not answered", ["It was not sent again. Check whether it took effect before you repeat it."], true);
  } else if (latest.epoch === known.epoch) {
    host.remove();
  } else if (latest.run !== known.run) {
    show(`${name()} is back`, ["The relay was started again. Reload the page to bring it up to date."], true);
  } else if (hasTypedText()) {
    show(`${name()} is back`, ["Parts of this page may be out of date. It was not reloaded, because you have typed in it."], true);
  } else {
    location.reload();
    return true;
  }
}

// check returns true once the page is reloading.
async function check() {
  try {
    const response = await fetch("/.alicectl/state", { signal: AbortSignal.timeout(8000) });
    if (!response.ok) throw new Error(response.statusText);
    latest = await response.json();
  } catch (error) {
    if (error.name === "TimeoutError") return show(`${name()} is slow to answer`, ["What this page shows may be out of date."]);
    return show(`${name()} is no longer selected`, [
      "Another project was opened, this one was stopped, or the relay was closed. What this page shows is out of date.",
      "Open it from the dashboard, and this page comes back by itself.",
    ]);
  }
  // A page that loaded during an outage may never have been whole.
  known ??= latest.serving ? latest : { ...latest, epoch: "" };
  if (latest.serving) return drawServing();
  show(`${name()} cannot be reached`, [latest.cause, latest.hint && `Hint: ${latest.hint}`, latest.outlook]);
}

// A hidden tab asks nothing after its first time, since each question during an outage makes the relay redial.
while (!await check()) {
  await new Promise((resolve) => setTimeout(resolve, 1000));
  if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
}
