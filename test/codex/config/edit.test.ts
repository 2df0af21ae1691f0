import assert from 'node:assert/strict';
import fc from 'fast-check';
import { getStaticTOMLValue, parseTOML } from 'toml-eslint-parser';
import { connect, fingerprint, ownValues, restore } from '../../../src/codex/config/edit.ts';
import { liveTable, PROVIDER_TABLE } from '../../../src/codex/provider-table.ts';
import { quote, TomlDocument } from '../../../src/codex/toml.ts';

const address = { port: 21400, token: 'secret' };
const TABLE = {
  name: 'Switchboard',
  base_url: 'http://127.0.0.1:21400/v1',
  model_catalog_url: 'http://127.0.0.1:21400/v1/models',
  http_headers: { 'x-switchboard-token': 'secret' },
};

/** As the oldest supported Codex reads it: TOML 1.0. */
const valuesOf = (text) => getStaticTOMLValue(parseTOML(text.replace(/^\uFEFF/, ''), { tomlVersion: '1.0' }));
const withoutTable = (config) => config.edit([{ key: PROVIDER_TABLE, value: undefined }]).text;

function connected(text) {
  const config = new TomlDocument(text);
  const own = ownValues(config);
  const edited = connect(config, liveTable(address), own).text;
  const undo = (later = edited) =>
    restore(
      new TomlDocument(later),
      ownValues(new TomlDocument(later), { own, tables: [fingerprint(new TomlDocument(edited))] }),
    );
  return { text: edited, undo };
}

const slug = fc.constantFrom('gpt-5.5', 'vendor/model', 'ünï 模型', 'a#b');
const stringValue = slug.chain((text) => fc.constantFrom(`"${text}"`, `'${text}'`, `"""\n${text}"""`, `'''${text}'''`));
const anyValue = fc.oneof(
  stringValue,
  fc.string({ unit: 'grapheme' }).map(quote),
  fc.constantFrom('1_000', 'true', '1979-05-27', '[\n  1, # one\n  2,\n]', '{ model = "x" }', '{}'),
  fc.constant('"""\nmodel = "inside"\n[model_providers.switchboard]\n# Switchboard: was model = 1\n"""'),
);
const filler = fc.constantFrom('', '', '\n', '# a note\n', '  \n', '# model = "old"\n\n');
const pair = (key, value) =>
  fc
    .tuple(filler, fc.constantFrom('', '  ', '\t'), key, fc.constantFrom('=', ' = ', '\t=  '), value)
    .chain((parts) => fc.constantFrom('', ' ', ' # why').map((end) => `${parts.join('')}${end}\n`));
const spellings = (key) => fc.constantFrom(key, `"${key}"`, `'${key}'`);
const someOf = (arbitraries) => fc.tuple(...arbitraries).chain((parts) => fc.shuffledSubarray(parts));
const table = (header) =>
  fc
    .tuple(filler, someOf(['model', 'model_provider', 'b'].map((key) => pair(spellings(key), anyValue))))
    .map(([before, pairs]) => `${before}${header}\n${pairs.join('')}`);

const PROVIDER_FORMS = [
  { root: [], tables: [] },
  { root: [], tables: ['[model_providers]', '[ model_providers . "own" ] # mine'] },
  { root: ['model_providers.own.name = "Own"\n'], tables: [] },
  { root: ['model_providers = { own = { name = "Own" } }\n'], tables: [] },
  { root: ['model_providers = {}\n'], tables: [] },
];

const tomlFile = fc.constantFrom(...PROVIDER_FORMS).chain((form) =>
  fc
    .record({
      start: fc.constantFrom('', '\uFEFF', '#:schema ./config.json\n'),
      root: someOf([
        pair(spellings('model'), stringValue),
        pair(spellings('model_provider'), stringValue),
        ...['model_x', '"model.y"', 'a.model'].map((key) => pair(fc.constant(key), anyValue)),
        ...form.root.map((line) => fc.constant(line)),
      ]),
      tables: someOf(['[profiles.x]', '[[hooks]]', "[projects.'C:\\a b']", ...form.tables].map(table)),
      end: filler,
      isCrlf: fc.boolean(),
      isCut: fc.boolean(),
    })
    .map(({ start, root, tables, end, isCrlf, isCut }) => {
      const text = [start, ...root, ...tables, end].join('');
      return (isCut ? text.trimEnd() : text).replaceAll('\n', isCrlf ? '\r\n' : '\n');
    }),
);

describe('editing config.toml', () => {
  const runs = { seed: 4, numRuns: Number(process.env.SWITCHBOARD_TEST_RUNS ?? 400) };

  it('connects any file by changing two root keys and adding one table', () => {
    const check = (text) => {
      const before = valuesOf(text);
      const edited = connected(text).text;
      assert.deepEqual(valuesOf(edited), {
        ...before,
        model: 'switchboard/auto',
        model_provider: 'switchboard',
        model_providers: { ...before.model_providers, switchboard: TABLE },
      });
      if (text.includes('\r\n')) assert.doesNotMatch(edited, /[^\r]\n/);
      assert.equal(edited.startsWith('#:schema'), text.startsWith('#:schema'));
    };
    fc.assert(fc.property(tomlFile, check), runs);
  });

  it('leaves nothing but the provider table after disconnecting', () => {
    const check = (text) => {
      const restored = connected(text).undo();
      let common = 0;
      while (common < text.length && text[common] === restored.text[common]) common++;
      assert.ok(restored.text.endsWith(text.slice(common)), 'the file differs by one insertion');
      assert.equal(withoutTable(restored), text);
      assert.equal(connected(restored.text).undo().text, restored.text);
    };
    fc.assert(fc.property(tomlFile, check), runs);
  });

  it('can restore from its comments alone', () => {
    const check = (text) => {
      const config = new TomlDocument(connected(text).text);
      assert.deepEqual(valuesOf(withoutTable(restore(config, ownValues(config)))), valuesOf(text));
    };
    fc.assert(fc.property(tomlFile, check), runs);
  });

  it('edits a skimmed file exactly as a fully parsed one', () => {
    const plainTable = fc.constantFrom(
      '[projects."/a b/N"]\ntrust_level = "trusted"\n',
      "\n[[skills.config]]\npath = 'C:\\N'\nenabled = false\n\n",
      '[mcp_servers.xN]\nargs = ["-y", "$&"]\nenv = { A = "b" }\nlimit = 10\n',
      '[model_providers_N]\nnote = """\n[inside]\nkey = "value"\n"""\n',
      '[listN]\nrows = [\n[1]\n]\n',
    );
    const check = (file, tables, later) => {
      const numbered = (list, from) => list.map((table, index) => table.replace('N', from + index)).join('');
      const text = `${file}\n${numbered(tables, 0)}`;
      const skim = (source) => TomlDocument.skim(source, 'model_providers');
      const { text: edited, undo } = connected(text);
      assert.equal(connect(skim(text), liveTable(address), ownValues(skim(text))).text, edited);
      const grown = `${edited}\n${numbered(later, 100)}`;
      const restored = restore(skim(grown), ownValues(skim(text)));
      assert.equal(restored.text, undo(grown).text);
      assert.equal(withoutTable(restored), withoutTable(undo(grown)));
    };
    fc.assert(fc.property(tomlFile, fc.array(plainTable), fc.array(plainTable), check), runs);
  });

  it("does not parse Codex's tables of projects", () => {
    const projects = Array.from({ length: 400 }, (_, index) => `\n[projects."/${index}"]\ntrust_level = "trusted"\n`);
    const text = `model = "a"\n${projects.join('')}`;
    assert.deepEqual(TomlDocument.skim(text, 'model_providers').keysOf('projects'), []);
    assert.throws(() => TomlDocument.skim(`${text}oops`, 'model_providers'), /line 1202 is not valid/);
  });

  it('says beside the root keys how to undo them', () => {
    assert.deepEqual(connected('model = "gpt-5.5" # best\n').text.split('\n').slice(0, 4), [
      'model = "switchboard/auto" # best',
      '# Switchboard: model_provider and model are set while the editor is open. To undo by hand, delete both and put back what was there:',
      '# Switchboard: was model = "gpt-5.5"',
      'model_provider = "switchboard"',
    ]);
  });

  const OWN = 'model = "gpt-5.5"\n';
  const laterEdits = {
    'one of our slugs saved by the picker': [(text) => text.replace('switchboard/auto', 'acme/two'), OWN],
    'a native slug saved by the picker': [(text) => text.replace('switchboard/auto', 'gpt-6'), 'model = "gpt-6"\n'],
    'another provider chosen by hand': [
      (text) => text.replace('"switchboard"', '"router"').replace('switchboard/auto', 'vendor/big'),
      'model = "vendor/big"\nmodel_provider = "router"\n',
    ],
    'a half-done undo': [(text) => text.replace('model_provider = "switchboard"\n', ''), OWN],
    'a comment on our line': [(text) => text.replace('"switchboard"', '"switchboard"# why?'), `${OWN}# why?\n`],
    'a rewrite that drops comments': [(text) => text.replace(/^#.*\n/gm, '').replaceAll('"', "'"), OWN],
    'a table added after ours': [(text) => `${text}\n[tui]\nx = 1\n`, `${OWN}\n[tui]\nx = 1\n`],
  };
  for (const [name, [change, expected]] of Object.entries(laterEdits)) {
    it(`restores rightly after ${name}`, () => {
      const { text, undo } = connected(OWN);
      assert.equal(withoutTable(undo(change(text))), expected);
    });
  }

  for (const existing of [
    '[model_providers.switchboard]\nstream_max_retries = 1\nhttp_headers = { team = "a" }\nbase_url = "old"\n',
    '[model_providers.switchboard]\nstream_max_retries = 1\n[model_providers.switchboard.http_headers]\nteam = "a"',
    '[model_providers]\nswitchboard = { stream_max_retries = 1, http_headers.team = "a" }\n',
    'model_providers.switchboard.stream_max_retries = 1\nmodel_providers.switchboard.http_headers.team = "a"\n',
  ]) {
    it(`keeps the user's additions to our table in ${JSON.stringify(existing.slice(0, 64))}`, () => {
      assert.deepEqual(valuesOf(connected(existing).text).model_providers.switchboard, {
        ...TABLE,
        stream_max_retries: 1,
        http_headers: { ...TABLE.http_headers, team: 'a' },
      });
    });
  }

  for (const own of [
    '[model_providers.switchboard]\nname = "Switchboard"\nbase_url = "http://127.0.0.1:8787/v1" # serve\nenv_key = "TOKEN"\n',
    'model = "acme/one"\nmodel_provider = "switchboard"\n[model_providers.switchboard]\nname = "Mine"\nbase_url = "http://box/v1"\nhttp_headers = { "x-switchboard-token" = "mine" }\n',
    'model = "switchboard/auto"\nmodel_providers = { switchboard = { name = "Mine", base_url = "x", experimental_bearer_token = "t" } }',
    '[model_providers.switchboard]\nbase_url = """\nhttp://box/v1"""\nrequires_openai_auth = true\n[model_providers.switchboard.env_http_headers]\nx-switchboard-token = "TOKEN"\n',
  ]) {
    it(`gives back the user's own table in ${JSON.stringify(own.slice(-48))}`, () => {
      const { text, undo } = connected(own);
      const { env_http_headers = {}, ...table } = valuesOf(text).model_providers.switchboard;
      assert.deepEqual([table, env_http_headers], [TABLE, {}]);
      assert.deepEqual(valuesOf(undo().text), valuesOf(own));
      const config = new TomlDocument(text);
      assert.deepEqual(valuesOf(restore(config, ownValues(config)).text), valuesOf(own), 'from the comments alone');
    });
  }

  it('names the line at fault, not the one where the parser gave up', () => {
    for (const line of ['oops', 'b =', 'b = "x', '[x', 'a = 2', 'b = hello', '= 2', 'b = "C:\\Users"']) {
      assert.throws(() => new TomlDocument(`a = 1\n${line}\n\n# note\nc = 2\n`), /line 2 is not valid TOML/, line);
    }
  });

  it('keeps any text a plain string', () => {
    const check = (text) => assert.equal(valuesOf(`a = ${quote(text)}`).a, text);
    fc.assert(fc.property(fc.string({ unit: 'binary-ascii' }), check), runs);
  });
});
