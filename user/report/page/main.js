// Reads the report that html.c appended, and fills the page with it.

const latest = (times) => times.reduce((a, b) => (b > a || isNaN(a) ? b : a), NaN);
const earliest = (times) => -latest(times.map((time) => -time));

// Puts frames and processes in place of their numbers.
function readReport() {
  const {report, races, frames} = JSON.parse(byId('data').textContent);
  for (const race of races) {
    for (const access of race.accesses) {
      access.stack = access.stack.map((index) => frames[index]);
      access.created_at = access.created_at.map((index) => frames[index]);
    }
    for (const occurrence of race.occurrences) {
      occurrence.process = report.processes[occurrence.process];
      occurrence.first = Date.parse(occurrence.first_seen);
      occurrence.last = Date.parse(occurrence.last_seen);
    }
    race.last = latest(race.occurrences.map(({last}) => last));
  }
  return {...report, races};
}

// From the start of the first recording to the end of the last.
function periodOf({processes, races}) {
  const start = earliest(processes.map(({started}) => Date.parse(started)));
  const end = latest([
    ...processes.map(({started, stats}) => Date.parse(started) + stats.elapsed_ns / 1e6),
    ...races.map(({last}) => last),
  ]);
  return {start, length: Math.max(end - start, 1)};
}

function headline({races, left_out: leftOut, stats}) {
  const confirmed = races.filter((race) => race.verdict === 'confirmed').length;
  const possible = races.length - confirmed;
  const isAll = !(leftOut.in_baseline || leftOut.filtered || stats.races_suppressed);
  if (!races.length) return isAll ? 'No data races seen' : 'No data races to show';
  if (!confirmed) return plural(possible, 'possible data race');
  const text = plural(confirmed, 'confirmed data race');
  return possible ? `${text}, ${number(possible)}\u00a0possible` : text;
}

function programs(processes) {
  const names = distinct(processes.map(({executable}) => executable && baseName(executable)));
  return names.length > 3 ? plural(names.length, 'program') : names.join(', ');
}

function scope({processes, stats}, period) {
  const hosts = distinct(processes.map(({host}) => host));
  const where = hosts.length === 1 ? hosts[0] : plural(hosts.length, 'host');
  return element('span',
    processes.length > 0 && `${programs(processes) || 'unknown program'} · `,
    plural(processes.length, 'process', 'processes'), hosts.length > 0 && ` on ${where}`,
    ` · sampled for ${duration(stats.elapsed_ns)}`,
    period.start > 0 && [' from ', moment(period.start), ' UTC']);
}

function showRaces(races, period) {
  const list = new RaceList(races, period);
  byId('search').addEventListener('input', () => list.update());
  byId('verdict').addEventListener('change', () => list.update());
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target === byId('search')) return;
    event.preventDefault();
    byId('search').focus();
  });
  addEventListener('beforeprint', () => {
    addEventListener('afterprint', list.openListed(), {once: true});
  });

  const followLink = () => location.hash && list.reveal(location.hash.slice(1));
  addEventListener('hashchange', followLink);
  if (location.hash) followLink();
  else if (races.length === 1) list.open(races[0]);
}

function main() {
  const report = readReport();
  const period = periodOf(report);
  byId('headline').textContent = headline(report);
  document.title = [headline(report), programs(report.processes), 'racewatch']
    .filter(Boolean).join(' · ');
  byId('scope').append(scope(report, period));
  byId('warnings').append(...warnings(report));
  byId('coverage').append(...coverageCards(report));
  byId('processes').append(...processTable(report.processes));
  byId('races').hidden = report.races.length === 0;
  byId('page').hidden = false;
  if (report.races.length) showRaces(report.races, period);
  byId('plain').remove();
}

main();
