import { run } from './runtime.js';
import { action, el, empty, failure, field, focusOn, form, heading, markdown, problems, redraw, time, whileBusy } from './draw.js';
import { place } from './memory.js';
import { scopeOf } from './workspaces.js';

const pageSize = 50;

function push(scope) {
  form('New entry', 'Push', [
    field('From Workspace', scope.picker()),
    field('Message (Markdown)', el('textarea', { name: 'body', required: true, rows: 8, dir: 'auto' })),
  ], args => run('inbox_push', args).then(redraw));
}

// A change redraws only its own entry, so that the pages which were loaded stay.
function card(entry, body) {
  const { id, readAt, docs = [], origin } = entry;
  async function toggle() {
    entry.readAt = (await run(readAt ? 'inbox_unread' : 'inbox_read', { id })).readAt;
    const next = card(entry, body);
    article.replaceWith(next);
    next.querySelector('.mark').focus();
  }
  const remove = () => form('Delete this entry?', 'Delete', el('p.quiet', 'It cannot be brought back. Files that it points to stay.'), async () => {
    await run('inbox_delete', { id });
    const all = [...document.querySelectorAll('.entry')], at = all.indexOf(article);
    const neighbour = all[at + 1] ?? all[at - 1];
    article.remove();
    // The form is modal until this returns.
    setTimeout(() => {
      focusOn(neighbour ?? document.querySelector('main h1'));
      if (!neighbour) redraw();
    });
  });
  const article = el(readAt ? 'article.card.entry' : 'article.card.entry.unread',
    el('div.line',
      el('strong', entry.workspaceLabel || entry.workspaceId),
      !readAt && el('span.chip.new', 'Unread'),
      el('span.quiet', time(entry.ts)),
      [origin?.agent, origin?.issueId].map(text => text && el('span.chip', String(text))),
      el('div.tools', action('button.mark', readAt ? 'Mark unread' : 'Mark read', toggle, `mark ${id}`), action('button.delete', 'Delete', remove, `delete ${id}`))),
    entry.body && body,
    docs.length > 0 && el('div.line', el('span.quiet', 'Files'), docs.map(doc => el('code', { title: doc.revision ?? '' }, doc.path))));
  return article;
}

// pageAfter is the page that follows the entries with those ids. Any of them may have been deleted, here or elsewhere.
async function pageAfter(workspace, ids) {
  for (const before of ids.toReversed()) {
    try {
      return await run('inbox_list', { workspace, before, limit: pageSize });
    } catch (error) {
      if (error.code !== 'ENOTFOUND') throw error;
    }
  }
  return run('inbox_list', { workspace, limit: pageSize });
}

// list draws as many pages as were shown here before, and a button that adds the next.
async function list(workspace, here) {
  const ids = [], complaint = el('div', { hidden: true });
  const older = el('button.older', { type: 'button', onclick: () => whileBusy(older, showOlder) }, 'Older entries');
  const stack = el('div.stack', complaint, older);
  async function extend() {
    const { entries, hasMore, problems: unread } = await pageAfter(workspace, ids);
    const bodies = await markdown(entries.map(entry => entry.body));
    const cards = entries.map((entry, i) => card(entry, bodies[i]));
    complaint.before(...[problems(unread), ...cards].filter(Boolean));
    ids.push(...entries.map(entry => entry.id));
    older.hidden = !hasMore;
    return cards;
  }
  async function showOlder() {
    try {
      const cards = await extend();
      here.pages = (here.pages ?? 1) + 1;
      complaint.hidden = true;
      older.textContent = 'Older entries';
      focusOn(cards[0] ?? complaint.previousElementSibling);
    } catch (error) {
      complaint.replaceChildren(failure(error));
      complaint.hidden = false;
      older.textContent = 'Try again';
    }
  }
  for (let pages = 0; pages < (here.pages ?? 1) && !older.hidden; pages++) await extend();
  if (ids.length === 0) stack.append(empty('The Inbox is empty', 'Workspaces leave their reports here.'));
  return stack;
}

export async function inboxView(chosen = '') {
  const [entries, scope] = await Promise.all([list(chosen, place), scopeOf('inbox', chosen)]);
  return el('div.narrow',
    heading('Inbox', scope.chooser, scope.canAdd && action('button.primary', 'New entry', () => push(scope))),
    scope.notice, entries);
}
