// What was sampled and what it cost, so that "no races" can be told from "saw nothing".

function card(title, figure, caption, facts) {
  const rows = facts.map(([name, value]) => [element('dt', name), element('dd', value)]);
  return element('div.card.panel', element('h3', title),
    element('p', element('strong', figure), ` ${caption}`), element('dl', rows));
}

function coverageCards({stats, run}) {
  const count = (name, key) => [name, number(stats[key])];
  const time = (name, ...keys) => [name, duration(keys.reduce((sum, key) => sum + stats[key], 0))];
  const budget = run.budget ? `against a budget of ${percent(run.budget)}` : 'in all';
  const drops = Object.entries(stats.dropped).filter(([, count]) => count)
    .map(([cause, count]) => [`dropped: ${cause.replaceAll('_', ' ')}`, number(count)]);
  return [
    card('Stores', number(stats.stores_held), 'held', [
      count('shared between threads', 'stores_shared'),
      count('seen to run', 'stores_run'),
      count('probed', 'stores_probed'),
      count('known', 'stores_known'),
    ]),
    card('Functions', number(stats.functions_scanned), 'scanned', [
      count('known', 'functions_known'),
      count('unsafe to probe', 'functions_skipped'),
      count('modules', 'modules'),
      count('threads', 'threads'),
    ]),
    card('Holds', number(stats.holds), 'made', [
      count('armed too late', 'holds_late'),
      count('overlaps seen', 'overlaps'),
      ...drops,
      count('events lost', 'events_lost'),
      time('time without watchpoints', 'unwatched_ns'),
      time('time with one thread', 'single_thread_ns'),
    ]),
    card('Cost', percent(stats.cost), budget, [
      time('traps and switches', 'cost_traps_ns', 'cost_switches_ns'),
      time('holds and stalls', 'cost_holds_ns', 'cost_stalls_ns'),
      time('racewatch itself', 'cost_own_ns', 'loading_ns'),
      stats.target_cpu_ns > stats.elapsed_ns
        ? time('out of the target’s CPU time', 'target_cpu_ns')
        : time('out of the time sampled', 'elapsed_ns'),
    ]),
  ];
}

function processTable(processes) {
  return table(processes, [
    ...processColumns((process) => process),
    {title: 'Build', cell: ({build_id: id}) => id && element('code', {title: id}, shortId(id))},
    {title: 'Started', cell: ({started}) => moment(Date.parse(started))},
    {title: 'Sampled', cell: ({stats}) => duration(stats.elapsed_ns), isNumber: true},
    {title: 'Holds', cell: ({stats}) => number(stats.holds), isNumber: true},
    {title: 'Cost', cell: ({stats}) => percent(stats.cost), isNumber: true},
    {title: 'Note', cell: ({complete}) => !complete && 'cut off'},
  ]);
}

function warnings({complete, inconclusive, stats, left_out: leftOut}) {
  const omission = (count, noun, why) => count > 0 && `Left out: ${plural(count, noun)} ${why}.`;
  return [
    !complete && 'A recording is incomplete, so races may be missing.',
    omission(leftOut.recordings, 'recording', 'that could not be read'),
    omission(leftOut.in_baseline, 'race', 'that the baseline has'),
    omission(leftOut.filtered, 'race', 'that the filters do not match'),
    omission(stats.races_suppressed, 'race', 'that the suppressions name'),
    inconclusive && `The run is inconclusive: ${inconclusive}.`,
  ].filter(Boolean).map((text) => warning(text));
}
