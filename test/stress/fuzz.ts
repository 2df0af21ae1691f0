// npm run fuzz -- [--seconds N] [--seed N] [--only TEXT] [--path P]
import { randomInt } from 'node:crypto';
import { parseArgs } from 'node:util';
import fc from 'fast-check';
import { PROPERTIES } from './properties.ts';

const { values } = parseArgs({
  options: {
    seconds: { type: 'string', default: '300' },
    seed: { type: 'string', default: String(randomInt(2 ** 31)) },
    only: { type: 'string', default: '' },
    path: { type: 'string' },
  },
});

async function fuzz() {
  const chosen = Object.entries(PROPERTIES).filter(([name]) => name.includes(values.only));
  if (chosen.length === 0) throw new Error(`No property has "${values.only}" in its name.`);
  const { seed, path } = values;
  const interruptAfterTimeLimit = (Number(values.seconds) * 1000) / chosen.length;
  console.log(`Seed ${seed}`);
  let total = 0;
  for (const [name, property] of chosen) {
    const numRuns = path ? 1 : Number.MAX_SAFE_INTEGER;
    const run = await fc.check(property, { seed: Number(seed), path, numRuns, interruptAfterTimeLimit });
    total += run.numRuns;
    console.log(`${run.failed ? 'FAIL' : 'ok  '}${String(run.numRuns).padStart(9)}  ${name}`);
    if (!run.failed) continue;
    process.exitCode = 1;
    console.log(run.errorInstance, `\nInput: ${fc.stringify(run.counterexample)}`);
    console.log(`Again: npm run fuzz -- --seed ${seed} --path ${run.counterexamplePath} --only "${name}"\n`);
  }
  console.log(`${total} inputs`);
}

void fuzz();
