import { parseArgs } from 'node:util';
import { compareGateways } from './gateways.ts';

const USAGE =
  'npm run bench -- [gateway] [features] [scaling] [edits] [day] [upload] [link] [host] [--peer FOLDER] [--runs N] [--dialects chat,gemini]';
const MEASURES = [
  ['Added first-token ms, 50 KB', '50KB', 'addedTtftMs'],
  ['Added first-token ms, 1 MB, growing', '1MB', 'addedTtftMs'],
  ['Added first-token ms, 10 MB, growing', '10MB', 'addedTtftMs'],
  ['CPU ms per request, 1 MB', '1MB', 'cpuMs'],
  ['CPU µs per streamed event', 'burst', 'cpuUsPerEvent'],
  ['CPU µs per event, 32 streams', 'concurrent', 'cpuUsPerEvent'],
];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { peer: { type: 'string' }, runs: { type: 'string', default: '3' }, dialects: { type: 'string' } },
});

const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];
const show = (value) => (typeof value === 'number' ? value.toFixed(Math.abs(value) < 100 ? 1 : 0) : (value ?? ''));

function printTable(rows) {
  const columns = [...new Set(rows.flatMap(Object.keys))];
  const lines = [columns, columns.map(() => '---'), ...rows.map((row) => columns.map((column) => show(row[column])))];
  console.log(`${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}\n`);
}

async function measureGateways() {
  const workloads = [...new Set(MEASURES.map(([, workload]) => workload))];
  const flags = ['--workloads', workloads.join(), ...(values.dialects ? ['--dialects', values.dialects] : [])];
  const reports = [];
  while (reports.length < Number(values.runs)) reports.push(await compareGateways({ peer: values.peer, flags }));
  const [{ memory, results, node, cpu, cores }] = reports;
  const row = (measure, dialect, read) => {
    const cells = Object.fromEntries(
      Object.keys(memory).map((name) => [name, median(reports.map((report) => read(report, name)))]),
    );
    const ratio = cells.opencodex && {
      'times lower': cells.switchboard > 0 ? cells.opencodex / cells.switchboard : 'all',
    };
    return { measure, dialect, ...cells, ...ratio };
  };
  console.log(`Node ${node}, ${cores} cores of ${cpu}; medians of ${reports.length} runs.\n`);
  const dialects = [...new Set(results.map(({ dialect }) => dialect))];
  return [
    ...MEASURES.flatMap(([measure, workload, metric]) =>
      dialects.map((dialect) =>
        row(
          measure,
          dialect,
          (report, name) =>
            report.results.find((result) => result.dialect === dialect && result.workload === workload).gateways[name]
              .metrics[metric],
        ),
      ),
    ),
    row('Peak memory, MB', 'all', (report, name) => report.memory[name].peakRssMb),
    row('Cold start to first reply, ms', 'chat', (report, name) => report.coldStartMs[name]),
  ];
}

const PARTS = {
  gateway: measureGateways,
  features: async () => (await import('./features.ts')).measureFeatures(),
  scaling: async () => (await import('./scaling.ts')).measureScaling(),
  edits: async () => (await import('./edits.ts')).measureEdits(),
  day: async () => (await import('./day.ts')).measureDay(),
  upload: async () => (await import('./upload.ts')).measureUpload(),
  link: async () => (await import('./codex-link.ts')).measureCodexLink(),
  async host() {
    const { handshakes, ...figures } = await (await import('./host.ts')).measureHost();
    const { measureHostTurns } = await import('./host-turns.ts');
    const runs = [];
    while (runs.length < Number(values.runs)) runs.push(await measureHostTurns());
    for (const name of Object.keys(runs[0])) figures[name] = median(runs.map((run) => run[name]));
    return Object.entries({ ...figures, handshakes: JSON.stringify(handshakes) }).map(([name, value]) => ({
      name,
      value,
    }));
  },
};

async function main() {
  if (positionals.some((part) => !(part in PARTS))) throw new Error(`Usage: ${USAGE}`);
  for (const part of positionals.length > 0 ? positionals : Object.keys(PARTS)) {
    console.log(`## ${part}\n`);
    printTable(await PARTS[part]());
  }
}

void main();
