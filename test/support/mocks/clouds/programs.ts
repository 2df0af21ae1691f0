import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';

/** A throwaway home with stand-ins for programs that print credentials. They are shell scripts, and call nobody. */
export class StandIns {
  home = mkdtempSync(join(tmpdir(), 'switchboard-cloud-'));
  bin = join(this.home, 'bin');
  env = { HOME: this.home, PATH: [this.bin, '/usr/bin', '/bin'].join(delimiter) };

  /** Writes the program, and gives its path. Each run is noted, and then `script` runs. */
  install(name, script = 'cat "$0.out"') {
    mkdirSync(this.bin, { recursive: true });
    const file = join(this.bin, name);
    writeFileSync(file, `#!/bin/sh\necho "$*" >> "$0.runs"\n${script}\n`, { mode: 0o755 });
    return file;
  }

  /** What the program prints from now on, when it has no script of its own. */
  prints(name, output) {
    const file = join(this.bin, `${name}.out`);
    writeFileSync(`${file}.new`, typeof output === 'string' ? output : JSON.stringify(output, null, 2));
    renameSync(`${file}.new`, file);
  }

  /** The arguments of each run. */
  runs(name) {
    const file = join(this.bin, `${name}.runs`);
    return existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : [];
  }

  /** Makes this the home and path of the test's own process, until `close`. */
  enter() {
    this.before = { ...process.env };
    for (const name of Object.keys(process.env)) if (/^(AWS|GOOGLE|CLOUDSDK)_/.test(name)) delete process.env[name];
    Object.assign(process.env, this.env);
    return this;
  }

  close() {
    if (this.before) {
      for (const name of Object.keys(process.env)) delete process.env[name];
      Object.assign(process.env, this.before);
    }
    rmSync(this.home, { recursive: true, force: true });
  }
}

export const describeWithStandIns = (title, suite) =>
  (process.platform === 'win32' ? describe.skip : describe)(title, suite);

/** Call inside `describe`. Each test runs in a home of its own, which the returned function gives. */
export function useStandIns() {
  let programs;
  beforeEach(() => {
    programs = new StandIns().enter();
  });
  afterEach(() => programs.close());
  return () => programs;
}
