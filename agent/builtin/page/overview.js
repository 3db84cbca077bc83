import { about, overview } from './runtime.js';
import { count, el, facts, heading, link, problems, statuses } from './draw.js';

const tile = (page, number, label, note) => el('a.card.tile', { href: link(page) }, el('strong', number.toLocaleString()), el('span', label), el('span.quiet', note));

export async function overviewView() {
  const home = await overview();
  const issues = status => home.issues[status] ?? 0;
  const { appliedMigrations, appVersion } = home.migrations;
  const code = text => text && el('code', text);
  return [
    heading('Overview'),
    problems(home.problems),
    el('div.tiles',
      tile('workspaces', home.workspaces.active ?? 0, 'Active Workspaces', `${home.workspaces.departed ?? 0} departed`),
      tile('issues', issues('backlog') + issues('todo') + issues('in_progress'), 'Open Issues', `${home.scheduled.toLocaleString()} with a schedule`),
      tile('inbox', home.inbox.unread, 'Unread in the Inbox', `of ${count(home.inbox.entries, 'entry', 'entries')}`)),
    el('div.pair',
      el('section.card', el('h2', 'This project'), facts([
        ['Key', code(about.project.key)],
        ['Home', code(about.project.home)],
        ['Workspaces', code(home.launcherRoot)],
        ['Runtime', `built-in, ${about.version}`],
        ['OpenAlice', appliedMigrations ? `${appVersion}, with ${count(appliedMigrations.length, 'migration')}` : about.readOnly ? 'has run here' : 'has not run here'],
        ['Last chat', code(home.preferences.quickChat.recentChatWorkspaceId)],
        ['AutoQuant', code(home.preferences.autoQuant.defaultWorkspaceId)],
      ])),
      el('section.card', el('h2', 'Issues by status'), el('div.bars', Object.entries(statuses).map(([status, label]) => [
        el('span', label),
        el(`progress.${status}`, { max: Math.max(1, ...Object.values(home.issues)), value: issues(status), ariaLabel: label }),
        el('span.quiet', issues(status).toLocaleString()),
      ])))),
    el('section.card', el('h2', 'From a terminal'), el('pre', [
      'alicectl exec alice                   # all that this page does',
      'alicectl restart --app-dir CHECKOUT   # OpenAlice itself, on this same home',
    ].join('\n'))),
  ];
}
