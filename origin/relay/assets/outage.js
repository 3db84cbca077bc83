// Says why the project cannot be reached, and reloads once it can. Each poll also asks the relay to redial.

function show(id, text) {
  const node = document.getElementById(id);
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

function draw(state) {
  const signal = state.barred ? "Unavailable" : "Reconnecting";
  document.title = `${signal}: ${state.project}`;
  document.getElementById("signal").className = `signal ${state.barred ? "bad" : "warn"}`;
  show("signal", signal);
  show("heading", `${state.project} on ${state.machine} cannot be reached`);
  show("cause", state.cause ?? "the last request was not answered");
  show("hint", state.hint ? `Hint: ${state.hint}` : "");
  const since = state.since ? `Since ${new Date(state.since).toLocaleTimeString()}. ` : "";
  show("outlook", since + (state.outlook ?? "This page comes back by itself."));
}

function drawClosed() {
  document.getElementById("signal").className = "signal dim";
  show("signal", "Not selected");
  show("cause", "the project has stopped, another was selected, or the relay was closed");
  show("hint", "");
  show("outlook", "Open it from the dashboard, and this page comes back by itself.");
}

// The first answer never reloads, so that a page which keeps failing is not asked for in a tight loop.
for (let first = true; ; first = false) {
  try {
    const response = await fetch("/.alicectl/state");
    if (!response.ok) throw new Error(response.statusText);
    const state = await response.json();
    if (state.serving && !first) {
      location.reload();
      break;
    }
    draw(state);
  } catch {
    drawClosed();
  }
  await new Promise((resolve) => setTimeout(resolve, 500));
}
