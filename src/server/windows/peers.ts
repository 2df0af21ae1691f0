// What windows say to each other. Releases of different ages meet here, so the paths and the proof stay as they are.
import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { connect, type Socket } from 'node:net';
import type { Activity } from '../../core/activity.ts';
import { asObject, tryParseJson } from '../../core/json.ts';
import { TOKEN_HEADER } from '../../core/provider/index.ts';
import { queryOf } from '../../platform/http.ts';
import type { GatewayEndpoint } from '../../platform/process.ts';
import { requestOver } from '../../upstream/transport/node.ts';
import type { Endpoint } from '../options.ts';

const PROOF_PATH = '/switchboard/proof';
const ACTIVITY_PATH = '/switchboard/activity';
const PROOF_HEADER = 'x-switchboard-proof';
const ANSWER_LIMIT_MS = 2000;
const MAX_BACKLOG_BYTES = 1 << 20;

/** The port is part of it, so that a stranger cannot pass on the answer of a gateway elsewhere. */
const proofOf = ({ port, token }: GatewayEndpoint, nonce: string) =>
  createHmac('sha256', token).update(`switchboard owner ${port} ${nonce}`).digest('hex');

/** The owner's side: it proves itself to anyone, and streams activity to those who have the token. */
export function serveFollowers(endpoint: GatewayEndpoint, running: () => Iterable<Activity>) {
  const followers = new Set<ServerResponse>();
  const send = (follower: ServerResponse, activity: Activity) => {
    if (follower.writableLength > MAX_BACKLOG_BYTES) follower.destroy();
    else follower.write(`${JSON.stringify(activity)}\n`);
  };
  const endpoints: Record<string, Endpoint> = {
    [`GET ${PROOF_PATH}`]: {
      open: true,
      handle(request, response) {
        response.writeHead(204, { [PROOF_HEADER]: proofOf(endpoint, queryOf(request).get('nonce') ?? '') }).end();
      },
    },
    [`GET ${ACTIVITY_PATH}`]: {
      handle(_request, response) {
        response.writeHead(200, { 'content-type': 'application/x-ndjson' }).flushHeaders();
        followers.add(response.once('close', () => followers.delete(response)));
        for (const activity of running()) send(response, activity);
      },
    },
  };
  const broadcast = (activity: Activity) => {
    for (const follower of followers) send(follower, activity);
  };
  return { endpoints, broadcast, followers };
}

/**
 * The follower's side. Returns the connection that carries the owner's activity and closes when the owner goes.
 * The token is sent only on the connection that gave the proof, since the port can change hands between two.
 */
export async function followHolder(
  endpoint: GatewayEndpoint,
  onActivity: (activity: Activity) => void,
): Promise<Socket | 'stranger' | 'silent'> {
  const socket = connect(endpoint.port, '127.0.0.1').on('error', () => {});
  const timer = setTimeout(() => socket.destroy(), ANSWER_LIMIT_MS);
  const get = (path: string, headers = {}) =>
    new Promise<IncomingMessage>((resolve, reject) => {
      const url = new URL(`http://127.0.0.1:${endpoint.port}${path}`);
      requestOver(socket, url, { method: 'GET', headers: { connection: 'keep-alive', ...headers } })
        .on('response', resolve)
        .on('error', reject)
        .on('close', reject)
        .end();
    });
  try {
    const nonce = randomBytes(16).toString('hex');
    const answer = await get(`${PROOF_PATH}?nonce=${nonce}`);
    if (answer.headers[PROOF_HEADER] !== proofOf(endpoint, nonce)) {
      socket.destroy();
      return 'stranger';
    }
    await once(answer.resume(), 'end');
    readActivities(await get(ACTIVITY_PATH, { [TOKEN_HEADER]: endpoint.token }), onActivity);
    return socket;
  } catch {
    socket.destroy();
    return 'silent';
  } finally {
    clearTimeout(timer);
  }
}

function readActivities(stream: IncomingMessage, onActivity: (activity: Activity) => void): void {
  let rest = '';
  stream.on('error', () => {});
  stream.setEncoding('utf8').on('data', (text: string) => {
    const lines = (rest + text).split('\n');
    rest = lines.pop() ?? '';
    for (const value of lines.map(tryParseJson)) if (asObject(value).id) onActivity(value as Activity);
  });
}
