import { once } from 'node:events';
import type { Agent } from 'node:http';
import type { WebSocket } from 'ws';
import { LIMITS } from '../../core/limits.ts';
import { type SocketRequest, TCP_KEEP_ALIVE_MS } from './index.ts';

/** HTTP is there to fall back on, so a network that swallows the handshake is not waited for. */
const HANDSHAKE_LIMIT_MS = 5000;

/** The WebSockets of one transport. */
export class WebSockets {
  private readonly sockets = new Set<WebSocket>();

  /** With no `agent`, VS Code's patch of `node:https` applies its proxy and certificates. */
  async open({ url, headers, signal }: SocketRequest, agent?: Agent): Promise<WebSocket> {
    const { WebSocket } = await import('ws');
    signal.throwIfAborted();
    const socket = new WebSocket(url, { headers, ...(agent && { agent }), maxPayload: LIMITS.eventBytes });
    this.sockets.add(socket.on('error', () => {}).once('close', () => this.sockets.delete(socket)));
    socket.once('upgrade', (response) => response.socket.setKeepAlive(true, TCP_KEEP_ALIVE_MS).unref());
    const refused = once(socket, 'unexpected-response').then(([, { statusCode: status }]) => {
      throw Object.assign(new Error(`HTTP ${status}`), { status });
    });
    try {
      const limit = AbortSignal.any([signal, AbortSignal.timeout(HANDSHAKE_LIMIT_MS)]);
      await Promise.race([once(socket, 'open', { signal: limit }), refused]);
      return socket;
    } catch (error) {
      socket.terminate();
      throw error;
    }
  }

  /** Has each socket's user close it once it is idle, so that no reply under way is cut. */
  retire(): void {
    for (const socket of this.sockets) socket.emit('retire');
  }
}
