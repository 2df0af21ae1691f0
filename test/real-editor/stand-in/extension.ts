// Stands in for OpenAI's Codex extension: it starts `codex app-server` as that does, with the host's environment.
import { spawn } from 'node:child_process';
import { AppServer } from '../../support/codex/app-server.ts';

const ARGUMENTS = ['-c', 'features.code_mode_host=true', 'app-server', '--analytics-default-enabled'];

export async function activate(context) {
  const server = new AppServer(spawn('codex', ARGUMENTS), process.env.STAND_IN_FOLDER);
  context.subscriptions.push({ dispose: () => server.child.kill() });
  await server.initialize();
  return server;
}
