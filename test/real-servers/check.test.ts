import assert from 'node:assert/strict';
import { checkModel } from '../../src/host/requests.ts';
import { useRig } from '../support/rig.ts';
import { describeWithLlamaCpp, describeWithOllama, startLlamaCpp, startOllama } from './support/servers.ts';
import { asCustom } from './support/work.ts';

/** With no list of models, so that the check has only the server's replies to go by. */
async function check(rig, entry, options = {}) {
  const gateway = await rig.gateway({ providers: { local: entry } });
  return checkModel(gateway.access, gateway.registry.target('local/puppet'), undefined, options);
}

describeWithLlamaCpp('the check on real llama.cpp', () => {
  const rig = useRig();

  it('passes a server that Codex can work with, though its template is strict', async () => {
    const llama = await rig.own(startLlamaCpp(['--ctx-size', '16384']));
    await check(rig, llama.entry);
    await check(rig, asCustom(llama, 'custom-openai-responses'));
  });

  it('names the fix for a context that holds a tiny request but no real one', async () => {
    const { entry } = await rig.own(startLlamaCpp(['--ctx-size', '4096']));
    await check(rig, entry, { quick: true });
    await assert.rejects(check(rig, entry), { kind: 'context', message: /--ctx-size/ });
  });

  it('names the fix for a server that takes no tools', async () => {
    const { entry } = await rig.own(startLlamaCpp(['--ctx-size', '16384', '--no-jinja']));
    await assert.rejects(check(rig, entry), { kind: 'tools', message: /--jinja/ });
  });
});

describeWithOllama('the check on real Ollama', () => {
  const rig = useRig();

  it('passes its own API, and finds that its OpenAI endpoint drops the start of a thread', async () => {
    const ollama = await rig.own(startOllama());
    await check(rig, ollama.entry);
    await assert.rejects(check(rig, asCustom(ollama, 'custom-openai-chat')), {
      kind: 'context',
      message: /silently dropped.*OLLAMA_CONTEXT_LENGTH/,
    });
  });
});
