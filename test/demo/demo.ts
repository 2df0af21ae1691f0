import { join } from 'node:path';
import { startMockProvider } from '../support/mocks/mock-provider.ts';

const MODELS = { 'script-a': { name: 'Scripted demo A' }, 'script-b': { name: 'Scripted demo B' } };
const HEADING = 'Hello from Switchboard!';

/** Whatever it is asked, it reads the file, adds a line to it, and says what to try next. */
function script({ model, turns, body }) {
  const { name } = MODELS[model];
  // Codex asks for the thread's title as JSON.
  if (body.response_format) return '{"title":"Scripted demo"}';
  const thisTurn = turns.slice(turns.findLastIndex(({ role }) => role === 'user'));
  const patch = `*** Begin Patch\n*** Update File: greeting.txt\n@@\n ${HEADING}\n+Signed by ${name}.\n*** End Patch\n`;
  const steps = [
    { text: 'I will read the file first.', calls: [{ name: 'exec_command', args: { cmd: 'cat greeting.txt' } }] },
    { text: 'Now I will sign it.', calls: [{ name: 'apply_patch', input: patch }] },
  ];
  return (
    steps[thisTurn.filter(({ role }) => role === 'tool').length] ??
    `This is ${name}: a fixed script, not an AI. Codex and the gateway are real.\n\n` +
      'Click the model in the status bar, pick the other one, and send any message: this thread continues there. ' +
      'The same list has "Add provider…" for a real model.'
  );
}

/** Starts the scripted provider, and returns it with the editor profile that uses it. */
export async function startDemo() {
  const settings = { name: 'Scripted demo (no AI)' };
  const provider = await startMockProvider('chat', { auth: 'none', models: MODELS, script, settings });
  const options = {
    settings: {
      'remote.autoForwardPorts': false,
      'switchboard.providers': { demo: provider.entry },
      'switchboard.model': `demo/${provider.model}`,
    },
    files: { 'project/greeting.txt': `${HEADING}\n` },
    extensions: [join(import.meta.dirname, 'tour')],
  };
  return { provider, options };
}
