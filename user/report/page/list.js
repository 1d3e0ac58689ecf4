// The list of races: searching, sorting and links. Evidence is built when a race is first opened.

const LIST_BATCH = 100;

const raceName = (race) => race.variable ?? shortName(race.accesses[1].stack[0]);
const spread = (race) => race.occurrences.length;
const collator = new Intl.Collator('en', {numeric: true});

// Races start in the report's order, which sorting keeps among equals.
const COLUMNS = [
  {title: 'Verdict', compare: (a, b) => collator.compare(a.verdict, b.verdict)},
  {title: 'Race', compare: (a, b) => collator.compare(raceName(a), raceName(b))},
  {title: 'Looks like', compare: (a, b) => a.harm - b.harm, descends: true},
  {title: 'Seen', compare: (a, b) => a.count - b.count, descends: true},
  {title: 'Processes', compare: (a, b) => spread(a) - spread(b), descends: true},
  {title: 'Last seen', compare: (a, b) => (a.last || 0) - (b.last || 0), descends: true},
];

function searchText(race) {
  const frames = [
    ...race.accesses.flatMap((access) => [...access.stack, ...access.created_at]),
    ...race.sightings.flatMap((sighting) => sighting.accesses.map((access) => access.frame)),
  ];
  return distinct([
    race.id, ...race.other_ids, race.verdict, kindName(race),
    ...race.accesses.flatMap((access) => [access.variable, access.source_line, access.thread_name]),
    ...race.accesses.map(({global}) => global && binaryPlace(global)),
    ...frames.flatMap((frame) => [frame.function, place(frame), frame.module]),
    ...race.occurrences.flatMap(({process}) => [process.host, podName(process), process.container]),
  ]).join('\n').toLowerCase();
}

function accessLine({kind, stack: [top]}) {
  return element('code', element('span.kind', `${kind} `), shortName(top),
    top?.file && element('span.quiet', ` ${baseName(place(top))}`));
}

function summaryRow(race) {
  const figure = (count, one, many) =>
    element('span', number(count), element('span.unit', ` ${count === 1 ? one : many}`));
  return element('summary.row',
    badge(race.verdict),
    element('span.subject', element('code.name', wrappingName(raceName(race))),
      accessLine(race.accesses[1]), accessLine(race.accesses[0])),
    element('span', kindName(race)),
    figure(race.count, 'time', 'times'),
    figure(spread(race), 'process', 'processes'),
    moment(race.last) ?? element('span'));
}

class RaceList {
  #races;
  #period;
  #shown = [];
  #rows = new Map(); // kept, so that a race stays open through searches
  #more;

  constructor(races, period) {
    this.#races = races;
    this.#period = period;
    this.buttons = COLUMNS.map((column) => element('button', {'data-order': ''}, column.title));
    this.buttons.forEach((button, i) => button.addEventListener('click', () => this.sortBy(i)));
    byId('columns').append(...this.buttons);
    this.update();
  }

  // Choosing a column again reverses it.
  sortBy(index) {
    this.descends = this.column === COLUMNS[index] ? !this.descends : !!COLUMNS[index].descends;
    this.column = COLUMNS[index];
    this.buttons.forEach((button, i) => {
      const order = i !== index ? '' : this.descends ? 'descending' : 'ascending';
      button.setAttribute('aria-pressed', i === index);
      button.dataset.order = order;
    });
    this.update();
  }

  update() {
    const words = byId('search').value.toLowerCase().split(/\s+/).filter(Boolean);
    const verdict = byId('verdict').value;
    const sign = this.descends ? -1 : 1;
    this.#shown = this.#races
      .filter((race) => !verdict || race.verdict === verdict)
      .filter((race) => words.every((word) => (race.text ??= searchText(race)).includes(word)))
      .sort((a, b) => sign * (this.column?.compare(a, b) ?? 0));

    byId('list').replaceChildren();
    this.#more?.remove();
    this.#more = batches(byId('list'), this.#shown, LIST_BATCH, (race) => this.#row(race),
      (listed) => (byId('status').textContent = this.#status(listed)));
    byId('list').after(this.#more);
  }

  // A race that the list does not show yet is searched for, rather than scrolled to.
  reveal(id) {
    const race = this.#races.find((race) => race.id === id) ??
      this.#races.find((race) => race.other_ids.includes(id));
    if (!race || !this.#row(race).isConnected) {
      byId('search').value = id;
      byId('verdict').value = '';
      this.update();
    }
    if (!race) return;
    const row = this.open(race);
    row.scrollIntoView();
    row.firstChild.focus();
  }

  open(race) {
    const row = this.#row(race);
    if (row.children.length === 1) row.append(evidence(race, this.#period));
    row.open = true;
    return row;
  }

  // Returns what closes them again.
  openListed() {
    const listed = this.#shown.slice(0, byId('list').children.length);
    const opened = listed.filter((race) => !this.#row(race).open).map((race) => this.open(race));
    return () => opened.forEach((row) => (row.open = false));
  }

  #row(race) {
    if (!this.#rows.has(race)) {
      const row = element('details.race', {id: race.id}, summaryRow(race));
      row.addEventListener('toggle', () => row.open && this.open(race));
      this.#rows.set(race, row);
    }
    return this.#rows.get(race);
  }

  #status(listed) {
    const matching = this.#shown.length;
    if (!matching) return 'No race matches.';
    const all = plural(this.#races.length, 'race');
    const found = matching < this.#races.length ? `${number(matching)} of ${all}` : all;
    return listed < matching ? `${found}, the first ${number(listed)} listed` : found;
  }
}
