import assert from 'node:assert/strict';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { parseProvider } from '../../../src/providers/settings/provider-entry.ts';
import { awsProfiles } from '../../../src/upstream/auth/aws/profiles.ts';
import { bedrockToken, TOKEN_LIFE_SECONDS } from '../../../src/upstream/auth/aws/sign.ts';
import { credentialsFor } from '../../../src/upstream/auth/index.ts';
import { presignedQuery, urlIn } from '../../support/mocks/clouds/bedrock.ts';
import { describeWithStandIns, useStandIns } from '../../support/mocks/clouds/programs.ts';

const KEYS = { Version: 1, AccessKeyId: 'AKIAEXAMPLE', SecretAccessKey: 'c2VjcmV0LWFjY2Vzcy1rZXk' };
const BEDROCK = { preset: 'bedrock', auth: 'aws', region: 'us-west-2' };
const VERTEX = { preset: 'vertex', project: 'acme-dev' };

describe('the Bedrock signer', () => {
  it("agrees with AWS's own", () => {
    const text = fc.string({ minLength: 1 });
    const keys = fc.record({
      accessKeyId: text,
      secretAccessKey: text,
      sessionToken: fc.option(text, { nil: undefined }),
    });
    const region = fc.constantFrom('us-east-1', 'eu-central-2', 'us-gov-west-1');
    const date = fc.date({ min: new Date('2020'), max: new Date('2100'), noInvalidDate: true });
    const agrees = fc.asyncProperty(keys, region, date, async (...given) => {
      const url = urlIn(bedrockToken(...given));
      assert.equal(url.host + url.pathname, 'bedrock.amazonaws.com/');
      assert.deepEqual(Object.fromEntries(url.searchParams), await presignedQuery(...given, TOKEN_LIFE_SECONDS));
    });
    return fc.assert(agrees, { seed: 4, numRuns: 200 });
  });
});

describeWithStandIns("a cloud's own credentials", () => {
  const programs = useStandIns();
  const signIn = (entry) =>
    credentialsFor({ credential: async () => undefined }, { provider: parseProvider('p', entry) });
  function write(path, text) {
    const file = join(programs().home, path);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, text);
    return file;
  }
  function install(name, output) {
    programs().install(name);
    programs().prints(name, output);
  }

  it("come from the AWS CLI's default profile, or the named one, and its secret key is not sent", async () => {
    install('aws', KEYS);
    const { secret } = await signIn(BEDROCK);
    await signIn({ preset: 'bedrock', region: 'us-west-2', profile: 'my team' });
    const command = 'configure export-credentials --format process';
    assert.deepEqual(programs().runs('aws'), [command, `${command} --profile my team`]);
    assert.match(urlIn(secret).searchParams.get('X-Amz-Credential'), /^AKIAEXAMPLE\/\d{8}\/us-west-2\/bedrock\//);
    assert.ok(!urlIn(secret).href.includes(KEYS.SecretAccessKey));
  });

  it('name the next step when the program is missing or signed out', async () => {
    process.env.PATH = programs().bin;
    await assert.rejects(signIn(BEDROCK), /the AWS CLI was not found\. Install/);
    await assert.rejects(signIn(VERTEX), /gcloud was not found\. Install/);
    for (const name of ['aws', 'gcloud']) programs().install(name, 'exit 1');
    await assert.rejects(signIn({ ...BEDROCK, profile: 'work' }), /Run `aws sso login --profile work`/);
    await assert.rejects(signIn(VERTEX), /Run `gcloud auth application-default login`/);
    programs().install('aws', 'echo {}');
    await assert.rejects(signIn(BEDROCK), /printed no credentials/);
  });

  it("go unconfirmed to the cloud's own hosts and to no other, since settings can arrive by sync", async () => {
    install('aws', KEYS);
    install('gcloud', 'ya29.token');
    const at = (entry, host) => signIn({ ...entry, baseUrl: `https://${host}` });
    const hosts = [
      [
        BEDROCK,
        [
          'bedrock-runtime-fips.us-gov-west-1.amazonaws.com',
          'bedrock-mantle.us-west-2.api.aws',
          'vpce-0a1-b2.bedrock-runtime.us-west-2.vpce.amazonaws.com',
        ],
        [
          'x1.execute-api.us-west-2.amazonaws.com',
          'bedrock-runtime.s3-us-west-2.amazonaws.com',
          'bedrock-runtime.us-west-2.amazonaws.com.acme.example',
        ],
      ],
      [
        VERTEX,
        ['aiplatform.googleapis.com', 'aiplatform.eu.rep.googleapis.com', 'us-east5-aiplatform.googleapis.com'],
        ['aiplatform.storage.googleapis.com', 'llm.acme.example'],
      ],
    ];
    for (const [entry, own, others] of hosts) {
      for (const host of own) assert.ok((await at(entry, host)).secret, host);
      for (const host of others) await assert.rejects(at(entry, host), /have not confirmed/, host);
    }
    assert.deepEqual([programs().runs('aws').length, programs().runs('gcloud').length], [3, 3]);
  });

  it("are not sought at a virtual machine's metadata service unless the user allows it", async () => {
    programs().install('gcloud', 'echo "$CLOUDSDK_CORE_CHECK_GCE_METADATA,$NO_GCE_CHECK"');
    assert.equal((await signIn(VERTEX)).secret, 'false,true');
    programs().install('aws', '[ "$AWS_EC2_METADATA_DISABLED" = false ] && cat "$0.out"');
    programs().prints('aws', KEYS);
    await assert.rejects(signIn(BEDROCK), /exit code 1/);
    process.env.AWS_EC2_METADATA_DISABLED = 'false';
    assert.ok((await signIn(BEDROCK)).secret);
  });

  it('name a quota project only when the user has set one', async () => {
    install('gcloud', 'ya29.token\n');
    const quotaProject = async () => (await signIn(VERTEX)).headers['x-goog-user-project'];
    assert.equal(await quotaProject(), '');
    write('.config/gcloud/application_default_credentials.json', '\ufeff{"quota_project_id":"from-login"}\r\n');
    assert.equal(await quotaProject(), 'from-login');
    process.env.GOOGLE_APPLICATION_CREDENTIALS = write('robot.json', '{"type":"service_account"}');
    assert.equal(await quotaProject(), '');
    process.env.GOOGLE_CLOUD_QUOTA_PROJECT = 'from-variable';
    assert.equal(await quotaProject(), 'from-variable');
  });

  it("are offered by the AWS CLI's profiles", async () => {
    assert.deepEqual(await awsProfiles(), []);
    const config = [
      '\ufeff[default]',
      'region=us-east-1',
      '[sso-session corp]',
      'sso_region = us-east-2',
      '#[profile old]',
      '[ profile "my team" ]',
      'sso_session = corp',
      'region = eu-west-1 # Dublin',
    ];
    write('.aws/config', config.join('\r\n'));
    write('.aws/credentials', '[default]\naws_access_key_id = AKIA\n[robot]\n');
    assert.deepEqual(await awsProfiles(), [
      { name: 'default', region: 'us-east-1' },
      { name: 'my team', region: 'eu-west-1' },
      { name: 'robot', region: undefined },
    ]);
  });
});
