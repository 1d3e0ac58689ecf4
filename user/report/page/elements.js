// Builders of the document. A string only ever becomes a text node, never markup.

const byId = (id) => document.getElementById(id);

// element('a.quiet', {href}, ...children). Children that are null, false or '' are left out.
function element(selector, ...children) {
  const [tag, ...classes] = selector.split('.');
  const node = document.createElement(tag);
  if (classes.length) node.classList.add(...classes);
  for (const child of children.flat(Infinity).filter(Boolean)) {
    if (typeof child === 'string' || child instanceof Node) node.append(child);
    else for (const [name, value] of Object.entries(child)) node.setAttribute(name, value);
  }
  return node;
}

const breakable = (text, at) => text.split(at).map((part) => [part, element('wbr')]);
const wrappingPath = (path) => breakable(path, /(?<=\/)/);
const wrappingName = (name) => breakable(name, /(?<=\.|::|->)/);

const badge = (verdict) => element(`span.badge.${verdict}`, verdict);
const warning = (...children) => element('p.warning', ...children);

// The part of a whole between two shares of it.
function track(from, to) {
  const bar = element('div');
  bar.style.marginLeft = `min(${100 * from}%, 100% - 3px)`;
  bar.style.width = `${100 * (to - from)}%`;
  return element('div.track', bar);
}

// Adds the items to `parent` a batch at a time, which keeps a long report quick.
// Returns the button that adds the next batch.
function batches(parent, items, size, build, onAdded = () => {}) {
  const button = element('button.more');
  function add() {
    const start = parent.children.length;
    parent.append(...items.slice(start, start + size).map(build));
    const left = items.length - parent.children.length;
    button.textContent = `Show ${number(Math.min(left, size))} more`;
    button.hidden = left === 0;
    onAdded(parent.children.length);
    return parent.children[start];
  }
  button.addEventListener('click', () => add().querySelector('summary')?.focus());
  add();
  return button;
}

const TABLE_BATCH = 25;

// Each column is {title, cell(item), isNumber}. One that has nothing to show is left out.
function table(items, allColumns) {
  const columns = allColumns.filter((column) => items.some(column.cell));
  const align = (column) => (column.isNumber ? '.number' : '');
  const cell = (column, item) =>
    element(`td${align(column)}`, {'data-label': column.title}, column.cell(item));
  const titles = columns.map((column) => element(`th${align(column)}`, column.title));
  const body = element('tbody');
  const more = batches(body, items, TABLE_BATCH,
    (item) => element('tr', columns.map((column) => cell(column, item))));
  return [element('table', element('thead', element('tr', titles)), body), more];
}
