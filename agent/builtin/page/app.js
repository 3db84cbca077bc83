// Draws the view that the address names.
import { about, loadAbout } from './runtime.js';
import { byKey, el, empty, failure, focusOn } from './draw.js';
import { enterPlace, place, savePlace } from './memory.js';
import { overviewView } from './overview.js';
import { workspacesView } from './workspaces.js';
import { boardView, issueView } from './issues.js';
import { inboxView } from './inbox.js';

const views = new Map([
  ['', overviewView],
  ['workspaces', workspacesView],
  ['issues', (workspace, id) => id ? issueView(workspace, id) : boardView(workspace)],
  ['inbox', inboxView],
]);

let latest = 0;
// shown is the place of the view on the screen, or null while another view is awaited or an error is shown.
let shown = null;

function notePlace() {
  if (shown) Object.assign(shown, { scroll: scrollY, focus: document.activeElement.dataset.key });
  savePlace();
}

function drawFrame() {
  document.title = `${about.project.displayName} · built-in Runtime`;
  document.getElementById('project').textContent = about.project.displayName;
  document.getElementById('read-only').hidden = !about.readOnly;
}

// replaceView leaves the focus on the same control, or else on the heading.
function replaceView(content) {
  const old = document.querySelector('main'), focused = document.activeElement;
  const losesFocus = old.contains(focused);
  old.replaceWith(el('main', content));
  if (losesFocus || focused === document.body) {
    focusOn(byKey(focused.dataset.key) || byKey(place.focus) || losesFocus && document.querySelector('main .retry, main h1'), { preventScroll: true });
  }
}

async function draw() {
  const turn = ++latest;
  const [name = '', ...rest] = location.hash.split('/').slice(1);
  for (const tab of document.querySelectorAll('nav a')) tab.ariaCurrent = tab.hash === '#/' + name ? 'page' : null;
  document.querySelector('main').ariaBusy = true;
  let content, failed = false;
  try {
    await loadAbout();
    drawFrame();
    notePlace();
    if (enterPlace()) shown = null;
    content = views.has(name) ? await views.get(name)(...rest.map(decodeURIComponent)) : empty('There is no such page');
  } catch (error) {
    [content, failed] = [failure(error, draw), true];
  }
  // A slow answer must not replace the view that was asked for after it.
  if (turn !== latest) return;
  const scroll = shown ? scrollY : place.scroll ?? 0;
  replaceView(content);
  scrollTo(0, scroll);
  shown = failed ? null : place;
  if (!failed && !document.querySelector('dialog')) byKey(place.form)?.click();
}

history.scrollRestoration = 'manual';
addEventListener('hashchange', () => {
  // The form belongs to the view that was left, and opens again there.
  for (const dialog of document.querySelectorAll('dialog')) dialog.remove();
  draw();
});
addEventListener('pagehide', notePlace);
addEventListener('redraw', draw);
draw();
