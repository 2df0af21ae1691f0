import { asObject, asText, tryParseJson } from '../../../core/json.ts';
import type { Token } from '../tokens/cache.ts';
import { tokenFrom } from '../tokens/index.ts';
import { CommandFailure } from '../tokens/run.ts';
import { bedrockToken, TOKEN_LIFE_SECONDS } from './sign.ts';

/** Anyone can have a host under amazonaws.com, so the service and the region's form are checked too. */
const BEDROCK_HOSTS =
  /^(vpce-[\w-]+\.)?bedrock(-runtime|-mantle)?(-fips)?\.[a-z]+(-[a-z]+)+-\d\.((vpce\.)?amazonaws\.com|api\.aws)$/;

/** The AWS CLI resolves profiles, SSO and roles. Its keys stay here: only a token that they signed is sent. */
export const awsToken = tokenFrom(({ profile, region = '' }) => {
  const named = profile ? ['--profile', profile] : [];
  return {
    command: ['aws', 'configure', 'export-credentials', '--format', 'process', ...named],
    // With no credentials of the user's, it would probe the network for those of a virtual machine.
    env: { AWS_EC2_METADATA_DISABLED: 'true' },
    name: 'the AWS CLI',
    ownHosts: BEDROCK_HOSTS,
    account: profile ?? '',
    read: (output) => signWith(output, region),
    nextSteps: {
      missing: 'Install version 2.9 or later, or use a Bedrock API key.',
      failed: `Run \`${['aws sso login', ...named].join(' ')}\`, or check the profile. The CLI must be version 2.9 or later.`,
      unconfirmed: 'For a proxy in front of Bedrock, use an API key or `authCommand`.',
    },
  };
});

function signWith(output: string, region: string): Token {
  const exported = asObject(tryParseJson(output.trim()));
  const keys = {
    accessKeyId: asText(exported.AccessKeyId),
    secretAccessKey: asText(exported.SecretAccessKey),
    sessionToken: asText(exported.SessionToken),
  };
  if (!keys.accessKeyId || !keys.secretAccessKey) throw new CommandFailure('printed no credentials');
  const now = new Date();
  const latest = now.getTime() + TOKEN_LIFE_SECONDS * 1000;
  return {
    secret: bedrockToken(keys, region, now),
    expiresAt: Math.min(latest, Date.parse(asText(exported.Expiration)) || latest),
    holds: [keys.accessKeyId, keys.sessionToken],
  };
}
