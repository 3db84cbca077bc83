// Keeps a click from landing on a control that has just appeared, moved or changed: the user aimed at what was there before.

// settleMs is longer than a double click, and than the time that it takes to react.
const settleMs = 700;
const controls = () => document.querySelectorAll("#board button, #board a, dialog button");
const meaningOf = (control) => control.ariaLabel ?? control.textContent;

function placeOf(control) {
  const { x, y, width, height } = control.getBoundingClientRect();
  return [x, y, width, height].map(Math.round).join();
}

// unsettle has clicks on a control ignored for a moment. The keyboard still works, since focus moves with the control.
export function unsettle(control) {
  control.movedAt = performance.now();
}

export const unsettleAll = () => controls().forEach(unsettle);

// steadily runs change, which alters the page, and notes which controls it has affected.
export function steadily(change) {
  const before = new Map([...controls()].map((control) => [control, [placeOf(control), meaningOf(control)]]));
  change();
  for (const control of controls()) {
    const [place, meaning] = before.get(control) ?? [];
    if (place !== placeOf(control)) unsettle(control);
    if (control === document.activeElement && meaning !== undefined && meaning !== meaningOf(control) && !control.closest("dialog")) {
      control.changedAt = performance.now();
    }
    if (meaning !== meaningOf(control)) unsettle(control);
  }
}

// guardClicks stops such clicks before any other listener hears of them, and tells ignored of those that were no mere repeat.
export function guardClicks(ignored) {
  let pressedAt = 0;
  addEventListener("pointerdown", ({ timeStamp }) => pressedAt = timeStamp, true);
  addEventListener("click", (event) => {
    const control = event.target.closest("button, a");
    if (!control || control.closest("form")) return;
    const byKeyboard = event.detail === 0;
    const tooSoon = byKeyboard ? event.timeStamp - control.changedAt < settleMs : pressedAt - control.movedAt < settleMs;
    if (tooSoon || event.detail > 1) {
      event.preventDefault();
      event.stopImmediatePropagation();
      if (event.detail <= 1) ignored();
    }
  }, true);
}
