import { about, run } from './runtime.js';
import { action, count, el, empty, facts, failure, field, focusOn, form, heading, keyed, link, markdown, priorities, problems, redraw, select, statuses, time, whileBusy } from './draw.js';
import { keepDraft, place } from './memory.js';
import { scopeOf } from './workspaces.js';

// A column is drawn this many cards at a time.
const batch = 50;

const schedule = when => ({ at: `at ${when.at}`, every: `every ${when.every}`, cron: `${when.cron} ${when.timezone ?? ''}` })[when.kind];
const priorityChip = ({ priority }) => priority !== 'none' && el(`span.chip.${priority}`, priorities[priority]);

function assignees({ when, assignee }) {
  const allowed = when ? ['@new-then-resume', '@new-each-run'] : ['@unassigned', '@human'];
  return Object.fromEntries([...allowed, assignee].map(name => [name, name]));
}

function fields(issue) {
  return [
    field('Title', el('input', { name: 'title', required: true, value: issue.title, dir: 'auto', autocomplete: 'off' })),
    el('div.pair', field('Status', select({ name: 'status' }, statuses, issue.status)), field('Priority', select({ name: 'priority' }, priorities, issue.priority))),
    field('Assignee (OpenAlice may reset it at its first start here)', select({ name: 'assignee' }, assignees(issue), issue.assignee)),
    field('What is to be done (Markdown)', el('textarea', { name: 'body', rows: 10, value: issue.body ?? '', dir: 'auto' })),
  ];
}

function create(scope) {
  form('New Issue', 'Create', [
    field('Workspace', scope.picker()),
    fields({ title: '', status: 'todo', priority: 'none', assignee: '@unassigned' }),
  ], async args => {
    const { issue } = await run('issue_create', args);
    location.hash = link('issues', args.workspace, issue.id);
  });
}

const fieldNames = { title: 'title', status: 'status', priority: 'priority', assignee: 'assignee', body: 'text' };

// formValues is an Issue as the form's controls give it back, which drop or convert line breaks.
const formValues = issue => ({
  ...issue, title: issue.title.replace(/[\r\n]/g, ''), body: (issue.body ?? '').replace(/\r\n?/g, '\n'),
});

function conflict(names, current) {
  const list = names.map(name => fieldNames[name]).join(' and ');
  return Object.assign(new Error(`The ${list} changed in the file while you were editing, so nothing was saved.`), {
    hint: 'The file now has what is shown below. Copy what you want to keep into your version.',
    details: [
      names.map(name => field(`The file's ${fieldNames[name]}`,
        el('textarea.theirs', { readOnly: true, rows: name === 'body' ? 8 : 1, value: current[name], dir: 'auto' }))),
      // It is required, so that a second click or Enter replaces nothing.
      el('label.consent', el('input', { type: 'checkbox', required: true }), "Replace the file's version with mine"),
    ],
  });
}

async function edit(where) {
  // The file may have changed since the page was drawn.
  const { issue } = await run('issue_show', where);
  const opened = formValues(issue);
  // known is what the user has seen of the file: the values that the typing began from, and each conflict since.
  let known;
  form('Edit Issue', 'Save', fields(issue), async (typed, bases) => {
    known ??= { ...opened, ...bases };
    // Only what was changed is sent, so that the rest of the file stays as it is.
    const changed = Object.keys(typed).filter(name => typed[name] !== opened[name]);
    if (changed.length > 0) {
      const current = formValues((await run('issue_show', where)).issue);
      const clashes = changed.filter(name => current[name] !== known[name] && current[name] !== typed[name]);
      for (const name of clashes) known[name] = current[name];
      if (clashes.length > 0) throw conflict(clashes, current);
      const values = Object.fromEntries(changed.map(name => [name, typed[name]]));
      await run('issue_update', { ...where, ...values, revision: current.revision });
    }
    redraw();
  });
}

function card(issue) {
  const href = link('issues', issue.wsId, issue.id);
  return keyed(href, el('a.card.issue', { href },
    el('span.title', { dir: 'auto' }, issue.title),
    el('span.line', el('span.quiet', issue.tag), priorityChip(issue), issue.when && el('span.chip', { title: schedule(issue.when) }, 'Scheduled'))));
}

// column notes in lengths how many of its cards are shown.
function column(status, issues, lengths) {
  const more = el('button.more', { type: 'button', onclick: () => focusOn(extend(batch)[0]) });
  const section = el(`section.column.${status}`, el('h2', statuses[status], el('span.quiet', issues.length.toLocaleString())), more);
  let shown = 0;
  function extend(by) {
    const cards = issues.slice(shown, shown += by).map(card);
    more.before(...cards);
    more.hidden = shown >= issues.length;
    more.textContent = `${(issues.length - shown).toLocaleString()} more`;
    lengths[status] = shown;
    return cards;
  }
  extend(lengths[status] ?? batch);
  return section;
}

export async function boardView(chosen = '') {
  const here = place;
  const [board, scope] = await Promise.all([run('issue_list', { workspace: chosen }), scopeOf('issues', chosen)]);
  const rank = Object.keys(priorities);
  const issues = board.workspaces.flatMap(({ wsId, tag, issues }) => issues.map(issue => ({ ...issue, wsId, tag })))
    .sort((a, b) => rank.indexOf(a.priority) - rank.indexOf(b.priority));
  const columns = el('div.board');
  function fill(wanted, lengths) {
    Object.assign(here, { wanted, lengths });
    const matching = issues.filter(issue => `${issue.title} ${issue.id}`.toLowerCase().includes(wanted.toLowerCase()));
    columns.replaceChildren(...Object.keys(statuses).map(status => column(status, matching.filter(issue => issue.status === status), lengths)));
  }
  fill(here.wanted ?? '', here.lengths ?? {});
  return [
    heading('Issues',
      keyed('find', el('input', {
        type: 'search', value: here.wanted, placeholder: 'Find by title', ariaLabel: 'Find by title', oninput: ({ target }) => fill(target.value, {}),
      })),
      scope.chooser,
      scope.canAdd && action('button.primary', 'New Issue', () => create(scope))),
    scope.notice,
    problems(board.problems),
    issues.length > 0 ? columns
      : empty('No Issues', 'An Issue is a Markdown file in a ', el('a', { href: link('workspaces') }, 'Workspace'), ', under ', el('code', '.alice/issues'), '.'),
  ];
}

function commentForm(where) {
  const text = el('textarea', { name: 'body', required: true, rows: 3, dir: 'auto', placeholder: 'Add a comment, in Markdown', ariaLabel: 'Comment' });
  const send = keyed('send comment', el('button.primary', 'Comment'));
  const complaint = el('div');
  async function submit() {
    text.readOnly = true;
    try {
      await run('issue_comment', { ...where, body: text.value });
      text.value = '';
      draft.discard();
      redraw();
    } catch (error) {
      complaint.replaceChildren(failure(error));
    }
    text.readOnly = false;
  }
  const content = el('form.comment', {
    onsubmit(event) {
      event.preventDefault();
      whileBusy(send, submit);
    },
  }, keyed('comment', text), complaint, el('div.tools', send));
  const draft = keepDraft(content, 'Comment');
  return content;
}

export async function issueView(workspaceId, id) {
  const where = { workspace: workspaceId, id };
  const { issue, comments, workspace, problems: unread } = await run('issue_show', where);
  const [body, oldComments, ...remarks] = await markdown([
    issue.body ?? '*This Issue has only a title.*', issue.oldComments ?? '', ...comments.map(comment => comment.markdown),
  ]);
  const writable = !about.readOnly && workspace.lifecycle === 'active';
  return [
    el('p.quiet.crumbs', el('a', { href: link('issues') }, 'Issues'), ' / ', el('a', { href: link('issues', workspace.id) }, workspace.tag), ' / ', id),
    heading(issue.title, writable && action('button.edit', 'Edit', () => edit(where))),
    problems(unread),
    el('div.detail',
      el('div.stack',
        el('article.card', body),
        issue.oldComments && el('article.card.old-comments',
          el('p.quiet', 'The file has this under ', el('code', '## Comments'), '. OpenAlice leaves it out of the task, and Edit does not change it.'),
          oldComments),
        comments.length > 0 && el('h2.section', count(comments.length, 'comment')),
        comments.map((comment, i) => el('article.card.remark',
          el('div.line', el('strong', comment.author), el('span.quiet', time(comment.at)), comment.delivery && el('span.chip', `delivery: ${comment.delivery}`)),
          remarks[i])),
        writable && commentForm(where)),
      el('aside.card', facts([
        ['Status', el(`span.status.${issue.status}`, statuses[issue.status])],
        ['Priority', priorityChip(issue) || 'None'],
        ['Assignee', issue.assignee],
        ['Schedule', issue.when && [el('code', schedule(issue.when)), el('p.quiet', 'Only OpenAlice runs it.')]],
        ['Agent', issue.agent],
        ['Model', issue.model],
      ]))),
  ];
}
