import { about, run } from './runtime.js';
import { action, el, empty, facts, field, form, heading, inHome, keyed, link, problems, redraw, select, time } from './draw.js';

const change = (tool, args) => run(tool, args).then(redraw);

// scopeOf describes a view of one Workspace, named by its id or tag, or of all for ''.
export async function scopeOf(page, name) {
  const { workspaces } = await run('workspace_list', { all: true });
  const active = workspaces.filter(workspace => workspace.lifecycle === 'active');
  const one = workspaces.find(({ id }) => id === name) ?? [...active, ...workspaces].find(({ tag }) => tag === name);
  const options = Object.fromEntries(active.map(({ id, tag }) => [id, tag]));
  const chosen = one?.id ?? name, isActive = active.includes(one);
  const choices = { '': 'All Workspaces', ...options };
  choices[chosen] ??= one ? `${one.tag} (${one.lifecycle})` : name;
  return {
    // canAdd is false where a new Issue or entry would have to go to another Workspace than the one that is shown.
    canAdd: name ? isActive : active.length > 0,
    picker: () => select({ name: 'workspace', required: true }, options, chosen),
    chooser: keyed('chooser', select({ ariaLabel: 'Workspace', onchange: ({ target }) => location.hash = link(page, target.value) }, choices, chosen)),
    notice: one && !isActive && el('p.notice', `${one.tag} is ${one.lifecycle}, so nothing can be added to it. Restore it under `,
      el('a', { href: link('workspaces') }, 'Workspaces'), '.'),
  };
}

function create() {
  form('New Workspace', 'Create', [
    field('Tag', el('input', { name: 'tag', required: true, maxLength: 33, placeholder: 'research', autocapitalize: 'none', autocomplete: 'off' })),
    field('Name (optional)', el('input', { name: 'name', maxLength: 120, dir: 'auto', autocomplete: 'off' })),
    field('Description (optional)', el('textarea', { name: 'description', maxLength: 1000, rows: 3, dir: 'auto' })),
  ], args => change('workspace_create', args));
}

function offboard({ id, tag }) {
  form(`Offboard ${tag}`, 'Offboard', [
    el('p.quiet', 'It leaves the board and frees its tag. All its files are kept, and it can be restored.'),
    field('Reason (optional)', el('input', { name: 'reason', maxLength: 1000, dir: 'auto' })),
  ], args => change('workspace_offboard', { workspace: id, ...args }));
}

function card(workspace) {
  const { id, tag, lifecycle, displayName, description, sessions = [], settings } = workspace;
  const agents = Object.entries(settings?.runtime ?? {}).filter(([, mode]) => mode.defaultAgent).map(([name, mode]) => `${mode.defaultAgent} (${name})`);
  return el('article.card.workspace',
    el('div.line', el('h2', { dir: 'auto' }, displayName || tag), displayName && el('span.chip', tag), lifecycle !== 'active' && el('span.chip', lifecycle)),
    description && el('p', { dir: 'auto' }, description),
    facts([
      ['Created', time(workspace.createdAt)],
      ['Departed', workspace.departedAt && time(workspace.departedAt)],
      ['Reason', workspace.reason],
      ['Template', workspace.template],
      ['Agent', agents.join(', ') || workspace.defaultAgent],
      ['Sessions', sessions.map(session => session.displayName || session.resumeId).join(', ')],
      ['Directory', el('code', { title: workspace.dir }, inHome(workspace.dir).split(/(?<=\/)/).map(part => [part, el('wbr')]))],
    ]),
    el('div.tools',
      keyed(`issues ${id}`, el('a.button', { href: link('issues', id) }, 'Issues')),
      keyed(`inbox ${id}`, el('a.button', { href: link('inbox', id) }, 'Inbox')),
      lifecycle === 'active' && action('button.offboard', 'Offboard', () => offboard(workspace), `move ${id}`),
      lifecycle === 'departed' && action('button.restore', 'Restore', () => change('workspace_restore', { workspace: id }), `move ${id}`)));
}

export async function workspacesView() {
  const list = await run('workspace_list', { all: true });
  const here = list.workspaces.filter(workspace => workspace.lifecycle === 'active');
  const gone = list.workspaces.filter(workspace => workspace.lifecycle !== 'active');
  return [
    heading('Workspaces', action('button.primary', 'New Workspace', create)),
    problems(list.problems),
    here.length > 0 ? el('div.cards', here.map(card))
      : empty('No active Workspace', 'A Workspace is a git repository for one line of work, with Issues of its own.', !about.readOnly && ' Make one to begin.'),
    gone.length > 0 && [el('h2.section', 'Departed'), el('div.cards.departed', gone.map(card))],
  ];
}
