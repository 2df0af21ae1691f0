import assert from 'node:assert/strict';
import { findPreset } from '../../src/providers/presets/index.ts';
import { cleanKey, cleanUrl } from '../../src/providers/settings/pasted.ts';

const AZURE = 'https://res.openai.azure.com';
const RESOURCE = '/subscriptions/1/resourceGroups/g/providers/Microsoft.CognitiveServices/accounts/res';

const ADDRESSES = {
  'custom-openai-chat': {
    'https://a.example/v1': [
      '\ufeff "https://a.example/v1/"\r\n',
      '<https://a.example/v1>',
      'a.example/v1',
      'HTTPS://A.Example:443/V1/Chat/Completions',
      'https://a.example//v1/v1/models#top',
    ],
    'https://a.example': ['https://a.example/chat/completions', 'a.example:443'],
    'https://a.example/Team/v1beta/openai': ['https://a.example/Team/v1beta/openai/'],
    'https://10.0.0.1.example': ['10.0.0.1.example'],
    'http://localhost:8000/v1': ['LocalHost:8000/v1'],
    'http://192.168.1.5:8000/v1': ['192.168.1.5:8000/v1'],
    'http://127.0.0.1:8000/v1': ['http://0.0.0.0:8000/v1'],
    'http://[::1]:8000/v1': ['[::1]:8000/v1'],
  },
  anthropic: { 'https://a.example/anthropic/v1': ['https://a.example/anthropic/v1/messages?beta=true'] },
  gemini: { 'https://a.example/v1beta': ['a.example/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse'] },
  ollama: {
    'http://localhost:11434/v1': ['localhost:11434', 'http://localhost:11434/api/chat', 'localhost:11434/v1/'],
  },
  azure: {
    [AZURE]: [
      'res',
      `${AZURE}/`,
      `${AZURE}/api/projects/p`,
      `https://portal.azure.com/#@t.example/resource${RESOURCE}/overview`,
    ],
    [`${AZURE}/openai/v1`]: [`${AZURE}/openai/v1/responses`],
    [`${AZURE}/openai`]: [`${AZURE}/OpenAI/`],
  },
};

describe('a pasted address', () => {
  for (const [preset, forms] of Object.entries(ADDRESSES)) {
    for (const [baseUrl, pastes] of Object.entries(forms)) {
      it(`becomes ${baseUrl} for ${preset}`, () => {
        for (const text of [...pastes, baseUrl])
          assert.deepEqual(cleanUrl(text, findPreset(preset)), { baseUrl }, text);
      });
    }
  }

  it("gives back Azure's deployment, and a version that has the Responses API", () => {
    const clean = (text) => cleanUrl(text, findPreset('azure'));
    const deployed = { baseUrl: AZURE, deployment: 'My-GPT' };
    assert.deepEqual(
      clean(`${AZURE}/openai/deployments/My-GPT/chat/completions?api-version=2025-01-01-preview`),
      deployed,
    );
    assert.deepEqual(
      clean(`https://ai.azure.com/resource/${encodeURIComponent(`${RESOURCE}/deployments/My-GPT`)}?tid=1`),
      deployed,
    );
    for (const apiVersion of ['2025-04-01-preview', 'preview']) {
      assert.deepEqual(clean(`${AZURE}/openai/responses?api-version=${apiVersion}`), { baseUrl: AZURE, apiVersion });
    }
    assert.throws(() => clean('https://portal.azure.com/#home'), /names no resource/);
  });

  it('is refused, and not repeated, when it is no address or holds a secret', () => {
    const texts = ['', 'two words', '/v1', 'https:/a.example', 'https//a.example', 'ftp://a.example', 'sk-SECRET'];
    for (const text of [...texts, 'https://me:SECRET@a.example', 'SECRET@a.example', 'a.example/v1?key=SECRET']) {
      const isQuiet = (error) => error.kind === 'settings' && !/SECRET/i.test(error.message);
      assert.throws(() => cleanUrl(text, findPreset('custom-openai-chat')), isQuiet, text);
    }
  });
});

describe('a pasted key', () => {
  it('loses what was copied with it', () => {
    const key = 'sk-Ab_1.2==';
    const labelled = [`bearer  ${key}`, `"Authorization: Bearer ${key}"`, `x-api-key: ${key}`];
    const assigned = [`export ACME_API_KEY="${key}"`, `$env:ACME_API_KEY = '${key}';`];
    for (const text of [key, ` ${key}\r\n`, `“${key}”`, `\ufeff${key}\u200b`, ...labelled, ...assigned]) {
      assert.equal(cleanKey(text), key, text);
    }
  });

  it('is refused when it cannot be a key', () => {
    for (const text of ['', ' "" ', 'Bearer ', 'sk-a b', 'sk-a\nb', 'sk-…abcd', 'https://a.example']) {
      assert.throws(() => cleanKey(text), { kind: 'settings' }, text);
    }
  });
});
