// How figures and names are written. Durations and shares read as they do in the text report.

const number = new Intl.NumberFormat('en').format;
const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;
const threeDigits = (value) => Number(value.toPrecision(3));
const percent = (share) => `${threeDigits(100 * share)}%`;
const baseName = (path) => path.slice(path.lastIndexOf('/') + 1);
const shortId = (id) => id?.replace(/^([0-9a-f]{12})[0-9a-f]+$/, '$1');
const distinct = (values) => [...new Set(values)].filter(Boolean);

function duration(ns) {
  const seconds = Math.floor(ns / 1e9);
  const minutes = Math.floor(seconds / 60);
  const sixtieths = (value) => String(value % 60).padStart(2, '0');
  if (minutes >= 60) return `${Math.floor(minutes / 60)}h${sixtieths(minutes)}m`;
  if (minutes) return `${minutes}m${sixtieths(seconds)}s`;
  const [unit, size] = [['s', 1e9], ['ms', 1e6], ['µs', 1e3]].find(([, size]) => ns >= size) ??
    [ns ? 'ns' : 's', 1];
  return `${threeDigits(ns / size)}${unit}`;
}

// From milliseconds since 1970. NaN, for a time that was not recorded, gives null.
function moment(ms) {
  const time = new Date(ms).toJSON();
  return time && element('time', {datetime: time}, time.slice(0, 19).replace('T', ' '));
}

const kindName = (race) => race.kind?.replace('_', ' ');

const binaryPlace = (frame) =>
  frame.module ? `${baseName(frame.module)}+${frame.module_address}` : frame.address;
const functionName = (frame) => (frame ? frame.function ?? binaryPlace(frame) : 'unknown code');
// Go's names start with the whole import path.
const shortName = (frame) => functionName(frame).replace(/^[\w.~/-]+\//, '');

function place(frame) {
  if (frame.file) return frame.line ? `${frame.file}:${frame.line}` : frame.file;
  return binaryPlace(frame) + (frame.build_id ? ` (build ${frame.build_id})` : '');
}

const podName = (process) =>
  process.pod && (process.pod_namespace ? `${process.pod_namespace}/${process.pod}` : process.pod);
