import { createHash, createHmac } from 'node:crypto';

export interface AwsKeys {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

const HOST = 'bedrock.amazonaws.com';
const ALGORITHM = 'AWS4-HMAC-SHA256';
/** The longest that Bedrock allows. A token also ends with the keys that signed it. */
export const TOKEN_LIFE_SECONDS = 12 * 3600;

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
const hmac = (key: Buffer, text: string) => createHmac('sha256', key).update(text).digest();
const encode = (text: string) =>
  encodeURIComponent(text).replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);

/** A short-term Bedrock API key. It is a URL presigned with Signature Version 4, so making one calls nobody. */
export function bedrockToken(keys: AwsKeys, region: string, now: Date): string {
  const time = now.toISOString().replace(/[-:]|\.\d+/g, '');
  const scope = [time.slice(0, 8), region, 'bedrock', 'aws4_request'];
  // In the order of their names, as the signature requires.
  const query = Object.entries({
    Action: 'CallWithBearerToken',
    'X-Amz-Algorithm': ALGORITHM,
    'X-Amz-Credential': [keys.accessKeyId, ...scope].join('/'),
    'X-Amz-Date': time,
    'X-Amz-Expires': String(TOKEN_LIFE_SECONDS),
    'X-Amz-Security-Token': keys.sessionToken,
    'X-Amz-SignedHeaders': 'host',
  })
    .flatMap(([name, value]) => (value ? `${name}=${encode(value)}` : []))
    .join('&');
  const request = ['POST', '/', query, `host:${HOST}`, '', 'host', sha256('')].join('\n');
  const signed = [ALGORITHM, time, scope.join('/'), sha256(request)].join('\n');
  const signature = [...scope, signed].reduce<Buffer>(hmac, Buffer.from(`AWS4${keys.secretAccessKey}`));
  const url = `${HOST}/?${query}&X-Amz-Signature=${signature.toString('hex')}&Version=1`;
  return `bedrock-api-key-${Buffer.from(url).toString('base64')}`;
}
