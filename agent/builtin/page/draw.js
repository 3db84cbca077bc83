// What the views are drawn with. Text from a home becomes text nodes, and only markdown() takes HTML.
import { about, toHTML } from './runtime.js';
import { keepDraft, place } from './memory.js';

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
export const failure = (error, retry) => el('div.notice.bad', { role: 'alert' },
  el('p', error.message), error.hint && el('p.quiet', error.hint), error.details,
  retry && el('button.retry', { type: 'button', onclick: retry }, 'Try again'));

// keyed names a control, so that the focus finds it again when its view is drawn anew.
export function keyed(key, node) {
  if (node) node.dataset.key = key;
  return node;
}

export const byKey = key => key && document.querySelector(`main [data-key="${CSS.escape(key)}"]`);

export function focusOn(node, options) {
  if (!node) return;
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus(options);
}

// whileBusy runs act unless the button is busy already. A disabled button would lose the focus.
export async function whileBusy(button, act) {
  if (button.ariaDisabled) return;
  button.ariaDisabled = true;
  try {
    await act();
  } finally {
    button.ariaDisabled = null;
  }
}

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

// action is a button for a change, and nothing on a page that is read-only. Its key must be the only such in its view.
export function action(spec, label, act, key = label) {
  const button = !about.readOnly && keyed(key, el(spec, {
    type: 'button',
    onclick() {
      button.focus({ preventScroll: true }); // Safari does not, and a form returns the focus to where it was
      whileBusy(button, act).catch(error => form('That did not work', 'Try again', [failure(error)], act));
    },
  }, label));
  return button;
}

export function select(properties, options, chosen) {
  return el('select', properties, Object.entries(options).map(([value, label]) => el('option', { value, selected: value === chosen }, label)));
}

export const field = (label, control) => el('label', el('span', label), control);

// form opens a dialog that passes its fields to submit, and stays open with what was typed if that fails.
// Only success and Cancel discard what was typed. submit is also given the draft's bases.
export function form(title, verb, fields, submit) {
  const complaint = el('div');
  const go = el('button.primary', verb);
  function finish() {
    draft.discard();
    forget();
    dialog.close();
  }
  const content = el('form', {
    onsubmit(event) {
      event.preventDefault();
      whileBusy(go, () => submit(Object.fromEntries(new FormData(content)), draft.bases).then(finish, error => {
        complaint.replaceChildren(failure(error));
        complaint.scrollIntoView({ block: 'nearest' });
      }));
    },
  }, el('h2', { dir: 'auto' }, title), fields, complaint, el('div.tools', el('button.cancel', { type: 'button', onclick: finish }, 'Cancel'), go));
  const draft = keepDraft(content, title);
  if (Object.keys(draft.bases).length > 0) content.firstChild.after(el('p.quiet', 'This is what you typed earlier and did not save. Cancel discards it.'));

  // A form that has been typed in opens again after a reload, by the button that opened it.
  const here = place, opener = document.activeElement.dataset.key;
  const forget = () => delete here.form;
  content.addEventListener('input', () => here.form = opener);
  function onclose() {
    dialog.remove();
    if (document.activeElement === document.body) focusOn(byKey(opener)); // the button has been drawn anew
  }
  const dialog = el('dialog', { oncancel: forget, onclose, ariaLabel: title }, content);
  document.body.append(dialog);
  dialog.showModal();
}
