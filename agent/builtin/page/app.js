// Draws the view that the address names.
import { about } from './runtime.js';
import { el, empty, failure } from './draw.js';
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

async function draw() {
  const turn = ++latest;
  const [name = '', ...rest] = location.hash.split('/').slice(1);
  for (const tab of document.querySelectorAll('nav a')) tab.ariaCurrent = tab.hash === '#/' + name ? 'page' : null;
  document.querySelector('main').ariaBusy = true;
  let content;
  try {
    content = views.has(name) ? await views.get(name)(...rest.map(decodeURIComponent)) : empty('There is no such page');
  } catch (error) {
    content = failure(error);
  }
  // A slow answer must not replace the view that was asked for after it.
  if (turn === latest) document.querySelector('main').replaceWith(el('main', content));
}

document.title = `${about.project.displayName} · built-in Runtime`;
document.getElementById('project').textContent = about.project.displayName;
document.getElementById('read-only').hidden = !about.readOnly;
addEventListener('hashchange', () => draw().then(() => scrollTo(0, 0)));
addEventListener('redraw', draw);
draw();
