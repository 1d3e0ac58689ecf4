// What an opened race shows.

const UNFOLDED_FRAMES = 5;

function frameLines(frame) {
  return [
    element('code.function', {title: functionName(frame)},
      frame.function ? wrappingName(shortName(frame)) : '??'),
    frame.inlined && element('span.quiet', ' inlined'),
    element('code.place', wrappingPath(place(frame))),
  ];
}

function stack(frames) {
  if (!frames.length) return element('p.quiet', 'The stack could not be restored.');
  const items = frames.map((frame) => element('li', frameLines(frame)));
  const list = element('ol.stack', items);
  const outer = items.slice(UNFOLDED_FRAMES);
  if (outer.length < 2) return list;

  outer.forEach((item) => item.classList.add('outer'));
  const button = element('button.unfold', {'aria-expanded': false}, `${outer.length} more callers`);
  button.addEventListener('click', () => {
    button.setAttribute('aria-expanded', list.classList.toggle('unfolded'));
  });
  return [list, button];
}

function actor(access) {
  if (access.goroutine) return `goroutine ${access.goroutine}`;
  return `thread ${access.thread}${access.thread_name ? ` “${access.thread_name}”` : ''}`;
}

function side(access, role) {
  const facts = [
    role,
    `${access.size ? `${plural(access.size, 'byte')} ` : ''}at ${access.address}`,
    access.via && `via ${access.via}`,
    !access.variable && access.global && binaryPlace(access.global),
  ];
  return element('section.side.panel',
    element('h3', `${access.kind === 'write' ? 'Write' : 'Read'} by ${actor(access)}`),
    element('p.quiet', facts.filter(Boolean).join(' · ')),
    access.source_line && element('pre.source',
      element('span.quiet', String(access.stack[0]?.line ?? '')),
      element('span', access.source_line)),
    !access.stack[0]?.file && access.code.length > 0 &&
      element('pre.source', access.code.join('\n')),
    stack(access.stack),
    access.created_at.length > 0 && [
      element('h4', 'Created at'),
      access.created_at_sampled &&
        element('p.quiet', 'The callers were sampled at a later run of the go statement.'),
      stack(access.created_at),
    ]);
}

function otherLines(sightings) {
  const access = (index) => (sighting) => {
    const {kind, frame} = sighting.accesses[index];
    return element('div', element('span.quiet', `${kind} `), frameLines(frame));
  };
  return table(sightings, [
    {title: 'Verdict', cell: (sighting) => badge(sighting.verdict)},
    {title: 'Held', cell: access(1)},
    {title: 'Other', cell: access(0)},
    {title: 'Seen', cell: (sighting) => number(sighting.count), isNumber: true},
  ]);
}

// The columns that tell one process from another, for a table of items that each have one.
function processColumns(processOf) {
  return [
    {title: 'Host', cell: (item) => processOf(item).host},
    {title: 'Pod', cell: (item) => podName(processOf(item))},
    {title: 'Container', cell: (item) => shortId(processOf(item).container)},
    {title: 'Process', cell(item) {
      const {executable, pid} = processOf(item);
      return element('span', {title: executable ?? ''}, baseName(executable ?? 'unknown'),
        element('span.quiet', ` pid ${pid ?? 'unknown'}`));
    }},
  ];
}

function whereAndWhen(occurrences, period) {
  const share = (time) => Math.min(Math.max((time - period.start) / period.length, 0), 1);
  return table(occurrences, [
    ...processColumns((occurrence) => occurrence.process),
    {title: 'Verdict', cell: ({verdict}) => badge(verdict)},
    {title: 'Seen', cell: ({count}) => number(count), isNumber: true},
    {title: 'First', cell: ({first}) => moment(first)},
    {title: 'Last', cell: ({last}) => moment(last)},
    {title: 'Timeline', cell: ({first, last}) => first > 0 && track(share(first), share(last))},
  ]);
}

function evidence(race, period) {
  const [partner, held] = race.accesses;
  const link = `#${race.id}`;
  const part = (title, content) =>
    element('section', element('h3', title), element('div.panel', content));
  return element('div.evidence',
    element('div.lead',
      element('p', race.kind_words && `Looks like ${race.kind_words}.`),
      element('a', {href: link, title: 'Link to this race'}, element('code', link))),
    race.test && element('p', 'Test: ', element('code', race.test)),
    race.reason && warning(element('strong', 'Not confirmed: '), race.reason),
    race.accesses.some((access) => access.volatile) &&
      warning('The variable is volatile, which is not atomic and orders nothing.'),
    race.top_frames_only &&
      warning('The recorded stacks are suppressed. For these, record with the suppressions.'),
    element('div.sides',
      side(held, 'held by racewatch'),
      side(partner, `came ${duration(race.held_ns)} into the hold`)),
    race.sightings.length > 1 && part('Also seen at', otherLines(race.sightings.slice(1))),
    part('Where and when', whereAndWhen(race.occurrences, period)));
}
