// What the editor loads as `extensionTestsPath`. It reports each test's outcome in a file.
import { rename, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';

export async function run() {
  const fixture = JSON.parse(process.env.SWITCHBOARD_TEST_FIXTURE);
  const outcomes = [];
  try {
    const { Mocha } = createRequire(fixture.manifest)('mocha');
    const mocha = new Mocha({ timeout: 60_000, reporter: class {} });
    mocha.suite.emit('pre-require', globalThis, 'suite', mocha);
    (await import('./suite.ts')).defineSuite(fixture);
    await new Promise((resolve) => {
      mocha
        .run(resolve)
        .on('pass', ({ title }) => outcomes.push({ title }))
        .on('fail', ({ title }, error) => outcomes.push({ title, error: error.stack }));
    });
  } catch (error) {
    outcomes.push({ title: 'loads', error: error.stack });
  }
  await writeFile(`${fixture.report}.draft`, JSON.stringify(outcomes));
  await rename(`${fixture.report}.draft`, fixture.report);
}
