import { about, run } from './runtime.js';
import { action, el, empty, facts, field, form, heading, inHome, link, problems, redraw, select, time } from './draw.js';

const change = (tool, args) => run(tool, args).then(redraw);

// active lists the Workspaces as the options of a select.
export async function active() {
  const { workspaces } = await run('workspace_list');
  return Object.fromEntries(workspaces.map(({ id, tag }) => [id, tag]));
}

// chooser leads to a page for one Workspace, which may be a departed one, or for all.
export function chooser(page, workspaces, chosen) {
  const options = { '': 'All Workspaces', ...workspaces };
  options[chosen] ??= chosen;
  return select({ ariaLabel: 'Workspace', onchange: ({ target }) => location.hash = link(page, target.value) }, options, chosen);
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
      el('a.button', { href: link('issues', id) }, 'Issues'),
      el('a.button', { href: link('inbox', id) }, 'Inbox'),
      lifecycle === 'active' && action('button.offboard', 'Offboard', () => offboard(workspace)),
      lifecycle === 'departed' && action('button.restore', 'Restore', () => change('workspace_restore', { workspace: id }))));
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
