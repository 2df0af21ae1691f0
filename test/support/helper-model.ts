// What the tests of search, vision and fallbacks share.
import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { resultsFor, TOOLS, user } from './requests.ts';

export const SEARCH = { query: 'node lts', url: 'https://nodejs.example/releases', title: 'Releases' };
export const FINDING = { search: SEARCH, text: 'The current LTS is 26.' };
export const SOURCE_LIST = `\n\nSources from web search:\n- [Releases](${SEARCH.url})`;
export const SHELL_CALL = { name: 'exec_command', args: { cmd: 'echo local' } };
export const searchCall = (query = SEARCH.query) => ({ name: 'web_search', args: { query } });
export const withSearch = (fields = {}) => ({ tools: [...TOOLS, { type: 'web_search', ...fields }] });

/** A mock's dialect and options, for each kind of provider that runs searches itself. */
export const SEARCHERS = {
  anthropic: ['anthropic'],
  google: ['google'],
  openrouter: ['chat', { variant: 'openrouter' }],
  responses: ['responses'],
  azure: ['azure'],
};

/** For each adapter, a model with no search of its own. */
export const NON_SEARCHERS = {
  chat: ['chat'],
  deepseek: ['chat', { variant: 'deepseek' }],
  mistral: ['chat', { variant: 'mistral' }],
  google: ['google', { models: ['gemini-2.5-pro'] }],
  ...Object.fromEntries(
    ['anthropic', 'responses', 'azure'].map((name) => [name, [name, { settings: { quirks: { webSearch: false } } }]]),
  ),
};

/** A mock's dialect and options, for a model that cannot see. */
export const textOnly = (dialect) => [
  dialect,
  { models: { [{ anthropic: 'claude-opus-5-5', google: 'gemini-3-flash' }[dialect] ?? 'words']: { images: false } } },
];

/** A gateway with the provider `main` chosen and `helper` as its helper, each given as a mock's dialect and options. */
export async function startHelped(rig, mainKind, helperKind = ['anthropic'], options = {}) {
  const [main, helper] = [await rig.mock(...mainKind), await rig.mock(...helperKind)];
  const gateway = await rig.gateway({ providers: { main, helper }, helperModel: `helper/${helper.model}` }, options);
  return { main, helper, gateway };
}

/** A reply that starts and then never ends, nor falls silent. */
export const ENDLESS = {
  handle({ response }) {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const timer = setInterval(() => response.write(': working\n\n'), 10);
    response.on('close', () => clearInterval(timer));
  },
};

/** Keeps a thread as Codex does: every finished item, and a result for every call. */
export class ClientThread {
  items = [];

  constructor(
    readonly gateway,
    readonly fields = {},
  ) {
    const id = randomUUID();
    this.headers = { 'thread-id': id, 'x-codex-window-id': `${id}:0` };
  }

  /** Adds a user message, if there are parts, and posts the thread. */
  async attempt(...parts) {
    if (parts.length > 0) this.items.push(user(...parts));
    const reply = await this.gateway.attempt(this.items, this.fields, this.headers);
    this.items.push(...reply.items, ...resultsFor(reply.items));
    return reply;
  }

  async ask(...parts) {
    const reply = await this.attempt(...parts);
    assert.equal(reply.ending, 'completed', JSON.stringify(reply.error));
    return reply;
  }
}

/** Checks that a mock refused nothing, and that each request began with the whole of the one before. */
export function assertAppendOnly({ requests, refusals }) {
  assert.deepEqual(refusals, []);
  const sent = requests.map(({ body }) => [body.tools, body.system, ...(body.messages ?? body.contents ?? body.input)]);
  for (const [index, earlier] of sent.slice(0, -1).entries()) {
    assert.deepEqual(sent[index + 1].slice(0, earlier.length), earlier);
  }
}

export const activitiesOf = (gateway, purpose) => gateway.finished.filter((activity) => activity.purpose === purpose);
