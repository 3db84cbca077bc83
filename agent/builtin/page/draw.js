// What the views are drawn with. Text from a home becomes text nodes, and only markdown() takes HTML.
import { about, toHTML } from './runtime.js';

// el('a.card', {href}, ...children) leaves out children that are false, null or undefined.
export function el(spec, ...children) {
  const [tag, ...classes] = spec.split('.');
  const node = document.createElement(tag);
  node.classList.add(...classes);
  if (children[0]?.constructor === Object) Object.assign(node, children.shift());
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

export const statuses = { backlog: 'Backlog', todo: 'To do', in_progress: 'In progress', done: 'Done', canceled: 'Canceled' };
export const priorities = { urgent: 'Urgent', high: 'High', medium: 'Medium', low: 'Low', none: 'None' };

export const link = (...parts) => '#/' + parts.map(encodeURIComponent).join('/');
export const count = (n, one, many = one + 's') => `${n.toLocaleString()} ${n === 1 ? one : many}`;
export const inHome = text => text.replaceAll(about.project.home + '/', '');
export const redraw = () => dispatchEvent(new Event('redraw'));

export function time(value) {
  const date = new Date(value);
  if (isNaN(date)) return el('span', value);
  return el('time', { dateTime: date.toISOString() }, date.toLocaleString([], { dateStyle: 'medium', timeStyle: 'short' }));
}

export const heading = (title, ...tools) => el('div.heading', el('h1', { dir: 'auto' }, title), el('div.tools', tools));
export const empty = (title, ...text) => el('div.empty', el('h2', title), el('p', text));
export const facts = pairs => el('dl', pairs.filter(([, value]) => value).map(([name, value]) => [el('dt', name), el('dd', value)]));
export const failure = error => el('div.notice.bad', { role: 'alert' },
  el('p', error.message), error.hint && el('p.quiet', error.hint), error.details);

export function problems(list = []) {
  const shown = 20;
  return list.length > 0 && el('details.notice', { open: list.length <= 3 },
    el('summary', `${count(list.length, 'problem')} in this home's files`),
    el('ul', list.slice(0, shown).map(problem => el('li', inHome(problem.message))), list.length > shown && el('li', `and ${list.length - shown} more`)));
}

// markdown gives an element for each text. Nothing in one loads from elsewhere, and a link leads only to the Web.
export async function markdown(texts) {
  const rendered = texts.length > 0 ? await toHTML(texts) : [];
  return rendered.map((html, i) => {
    if (html === null) return el('div.markdown', el('pre', texts[i]));
    const { content } = el('template', { innerHTML: html });
    for (const image of content.querySelectorAll('img')) image.replaceWith(el('a', { href: image.getAttribute('src') }, image.alt || 'image'));
    for (const a of content.querySelectorAll('a')) {
      if (/^(https?:\/\/|mailto:)/i.test(a.getAttribute('href'))) Object.assign(a, { target: '_blank', rel: 'noreferrer' });
      else a.removeAttribute('href');
    }
    return el('div.markdown', { dir: 'auto' }, content);
  });
}

// action is a button for a change, and nothing on a page that is read-only.
export function action(spec, label, act) {
  return !about.readOnly && el(spec, {
    type: 'button',
    async onclick({ currentTarget: button }) {
      button.disabled = true;
      try {
        await act();
      } catch (error) {
        form('That did not work', null, [failure(error)]);
      }
      button.disabled = false;
    },
  }, label);
}

export function select(properties, options, chosen) {
  return el('select', properties, Object.entries(options).map(([value, label]) => el('option', { value, selected: value === chosen }, label)));
}

export const field = (label, control) => el('label', el('span', label), control);

// form opens a dialog that passes its fields to submit, and stays open with what was typed if that fails.
export function form(title, verb, fields, submit) {
  const complaint = el('div');
  const go = verb && el('button.primary', verb);
  const dialog = el('dialog', { onclose: () => dialog.remove(), ariaLabel: title }, el('form', {
    async onsubmit(event) {
      event.preventDefault();
      go.disabled = true;
      try {
        await submit(Object.fromEntries(new FormData(event.target)));
        dialog.close();
      } catch (error) {
        complaint.replaceChildren(failure(error));
        complaint.scrollIntoView({ block: 'nearest' });
        go.disabled = false;
      }
    },
  }, el('h2', { dir: 'auto' }, title), fields, complaint,
  el('div.tools', el('button', { type: 'button', onclick: () => dialog.close() }, verb ? 'Cancel' : 'Close'), go)));
  document.body.append(dialog);
  dialog.showModal();
}
