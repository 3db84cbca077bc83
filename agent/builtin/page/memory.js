// What the tab remembers through Back and a reload: text that is not yet saved, and the place in each view.
import { about } from './runtime.js';

// A browser may refuse storage, or run out of it. The page then remembers until it is reloaded.
const copies = new Map();
const fullKey = key => `${about?.project.id} ${key}`;

function recall(key) {
  try {
    return copies.get(fullKey(key)) ?? JSON.parse(sessionStorage.getItem(fullKey(key))) ?? {};
  } catch {
    return {};
  }
}

function remember(key, value) {
  copies.set(fullKey(key), value);
  try {
    sessionStorage.removeItem(fullKey(key));
    if (Object.keys(value).length > 0) sessionStorage.setItem(fullKey(key), JSON.stringify(value));
  } catch {
    // The copy remains.
  }
}

// keepDraft fills a form with what was last typed in it on this view, and keeps what is typed from now on.
// In its result, bases has the value that each restored field had when the typing began.
export function keepDraft(form, name) {
  const key = `draft ${location.hash} ${name}`;
  const controls = [...form.elements].filter(control => control.name);
  const initial = Object.fromEntries(controls.map(control => [control.name, control.value]));
  const earlier = recall(key), bases = {};
  for (const control of controls.filter(control => earlier[control.name])) {
    control.value = earlier[control.name].typed;
    bases[control.name] = earlier[control.name].base;
  }
  form.addEventListener('input', () => remember(key, Object.fromEntries(controls
    .filter(control => control.value !== initial[control.name])
    .map(({ name, value }) => [name, { typed: value, base: bases[name] ?? initial[name] }]))));
  return { bases, discard: () => remember(key, {}) };
}

// place belongs to one entry of the tab's history. A view keeps in it how much of its list is shown.
export let place = {};
let visit;

export function savePlace() {
  if (visit) remember(`place ${visit}`, place);
}

// enterPlace makes place that of the history's current entry, and reports whether that is another than before.
export function enterPlace() {
  if (!history.state?.visit) history.replaceState({ visit: `${Date.now()}-${Math.random()}` }, '');
  if (visit === history.state.visit) return false;
  visit = history.state.visit;
  place = recall(`place ${visit}`);
  return true;
}
