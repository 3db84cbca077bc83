import { run } from './runtime.js';
import { action, el, empty, failure, field, form, heading, markdown, problems, redraw, select, time } from './draw.js';
import { active, chooser } from './workspaces.js';

const pageSize = 50;

function push(workspaces, chosen) {
  form('New entry', 'Push', [
    field('From Workspace', select({ name: 'workspace' }, workspaces, chosen)),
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
    entry.deleted = true; // the next page cannot be asked for by its id
    article.remove();
  });
  const article = el(readAt ? 'article.card.entry' : 'article.card.entry.unread',
    el('div.line',
      el('strong', entry.workspaceLabel || entry.workspaceId),
      !readAt && el('span.chip.new', 'Unread'),
      el('span.quiet', time(entry.ts)),
      [origin?.agent, origin?.issueId].map(text => text && el('span.chip', String(text))),
      el('div.tools', action('button.mark', readAt ? 'Mark unread' : 'Mark read', toggle), action('button.delete', 'Delete', remove))),
    entry.body && body,
    docs.length > 0 && el('div.line', el('span.quiet', 'Files'), docs.map(doc => el('code', { title: doc.revision ?? '' }, doc.path))));
  return article;
}

// page draws the entries before one, and a button that draws the next page in its own place.
async function page(workspace, before = '') {
  const { entries, hasMore, problems: unread } = await run('inbox_list', { workspace, before, limit: pageSize });
  const bodies = await markdown(entries.map(entry => entry.body));
  const older = hasMore && el('button.older', {
    type: 'button',
    async onclick() {
      older.disabled = true;
      older.replaceWith(await page(workspace, entries.findLast(entry => !entry.deleted)?.id ?? before).catch(failure));
    },
  }, 'Older entries');
  const none = entries.length === 0 && !before && empty('The Inbox is empty', 'Workspaces leave their reports here.');
  return el('div.stack', problems(unread), none, entries.map((entry, i) => card(entry, bodies[i])), older);
}

export async function inboxView(chosen = '') {
  const [entries, workspaces] = await Promise.all([page(chosen), active()]);
  const anyWorkspace = Object.keys(workspaces).length > 0;
  return el('div.narrow',
    heading('Inbox', chooser('inbox', workspaces, chosen), anyWorkspace && action('button.primary', 'New entry', () => push(workspaces, chosen))),
    entries);
}
