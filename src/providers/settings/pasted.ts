import { ADAPTERS } from '../../adapters/index.ts';
import { settingsError } from '../../core/errors.ts';
import type { Preset } from '../presets/index.ts';

export interface PastedUrl {
  baseUrl: string;
  /** Azure: what a target URI says besides the address. */
  deployment?: string;
  apiVersion?: string;
}

const INVISIBLE = /[\u00ad\u200b-\u200f\u2060\ufeff]/g;
const WRAPPING = /^[\s"'`<“”‘’]+|[\s"'`>“”‘’,;]+$/g;
const NEARBY_HOST = /^(localhost|\[.*\]|(0|10|127|192\.168|172\.(1[6-9]|2\d|3[01]))(\.\d+)+|.*\.local|[^.]+)$/;
/** Spaces, a mistyped scheme, a bare path, or one word, which is more likely a key than a host. */
const NO_ADDRESS = /\s|^https?:?\/(?!\/)|^https?\/\/|^\/|^(?!localhost$)[\w-]+$/i;
const ENDPOINT_PATH = /\/(chat\/completions|completions|responses|messages|models(\/[^/]+:\w+)?)$/i;
export const SECRET_PARAMETER = /key|token|secret|password|^sig$|^code$/i;
const FIRST_AZURE_VERSION_WITH_RESPONSES = '2025-03-01';

const unwrap = (text: string): string => text.replace(INVISIBLE, '').replace(WRAPPING, '');

/** The bare key from a pasted key, header or shell assignment. Errors never repeat the text. */
export function cleanKey(text: string): string {
  const label = /^((export|set) +|\$env:)?\w+_(key|token) *=|^(authorization|[\w-]*api-key) *:/i;
  const key = unwrap(unwrap(unwrap(text).replace(label, '')).replace(/^bearer(\s+|$)/i, ''));
  if (!key) throw settingsError('The key is empty.');
  if (/^https?:\/\//i.test(key)) throw settingsError('This is an address, not a key.');
  if (/[^!-~]/.test(key))
    throw settingsError('The key holds a space or a character that keys never have. Copy it again.');
  return key;
}

/** The base URL in whatever form of the address was pasted. Errors never repeat the text, which may hold a key. */
export function cleanUrl(text: string, { adapter, selfHosted }: Pick<Preset, 'adapter' | 'selfHosted'>): PastedUrl {
  const address = unwrap(text);
  const { deployments } = ADAPTERS[adapter];
  const url = parseAddress(deployments ? (azureResourceUrl(address) ?? address) : address);
  const path = url.pathname
    .replace(/\/+/g, '/')
    .replace(/\/$/, '')
    .replace(/\/(v\d+(alpha|beta)?|openai)(?=\/|$)/gi, (segment) => segment.toLowerCase())
    .replace(ENDPOINT_PATH, '')
    .replace(/(\/v1)+$/, '/v1');
  if (deployments) return azureTarget(url, path);
  // These servers announce their root or their own API, and serve Chat Completions under /v1.
  if (selfHosted && /^(\/api(\/(chat|generate|tags|v\d))?)?$/i.test(path)) return { baseUrl: `${url.origin}/v1` };
  return { baseUrl: url.origin + path };
}

function parseAddress(address: string): URL {
  const hasScheme = /^[a-z][a-z\d+.-]*:\/\//i.test(address);
  const full = hasScheme ? address : `http://${address}`;
  if (NO_ADDRESS.test(address) || !URL.canParse(full)) {
    throw settingsError('The address is not a valid URL. It should look like https://api.example.com/v1.');
  }
  let url = new URL(full);
  if (!hasScheme && (url.port === '443' || !NEARBY_HOST.test(url.hostname))) url = new URL(`https://${address}`);
  if (!/^https?:$/.test(url.protocol)) throw settingsError('The address must start with https:// or http://.');
  if (url.username || url.password || [...url.searchParams.keys()].some((name) => SECRET_PARAMETER.test(name))) {
    throw settingsError('The address holds a password or key. Remove it, and enter the key on its own.');
  }
  // Servers print the address they listen on, which not every system can connect to.
  if (url.hostname === '0.0.0.0') url.hostname = '127.0.0.1';
  return url;
}

/** The endpoint of the resource that a portal page, or a bare resource name, stands for. */
function azureResourceUrl(address: string): string | undefined {
  // Azure's keys have 32 characters or more, and must not end up in a DNS query.
  if (/^(?!localhost$)[a-z\d][a-z\d-]{1,30}$/i.test(address)) return `https://${address}.openai.azure.com`;
  if (!/^(https?:\/\/)?(\w+\.)?(portal|ai|oai)\.azure\.com(?![\w.-])/i.test(address)) return undefined;
  const page = address.replace(/%2f/gi, '/');
  const resource = /Microsoft\.CognitiveServices\/accounts\/([a-z\d-]+)/i.exec(page)?.[1];
  if (!resource)
    throw settingsError('This portal page names no resource. Paste the endpoint from "Keys and Endpoint".');
  return `https://${resource}.openai.azure.com${/\/deployments\/[\w.-]+(?=[?&#]|$)/i.exec(page)?.[0] ?? ''}`;
}

function azureTarget(url: URL, path: string): PastedUrl {
  const deployment = /\/deployments\/([\w.-]+)/i.exec(path)?.[1];
  const version = url.searchParams.get('api-version')?.trim().toLowerCase();
  const root = path.replace(/(\/openai)?\/deployments(\/.*)?$|\/api\/projects\/.*$/i, '');
  // The portal's Chat Completions URIs carry versions that predate the Responses API; the v1 API needs none.
  const isUsable = version && version >= FIRST_AZURE_VERSION_WITH_RESPONSES;
  return {
    baseUrl: url.origin + (version ? root.replace(/\/openai$/, '') : root),
    ...(deployment && { deployment }),
    ...(isUsable && { apiVersion: version }),
  };
}
