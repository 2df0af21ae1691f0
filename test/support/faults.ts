// Replies for a mock provider that goes wrong.
import { sse } from './mocks/dialect.ts';

const STREAM = { 'content-type': 'text/event-stream' };

/** The frame after which a reply counts as whole. */
export const isEnding = (frame) => /"(finish_?|stop_)reason":"|response\.completed/i.test(frame);

/** The stream up to its ending, which is left out. */
export const unfinished = (frames) => frames.slice(0, frames.findIndex(isEnding)).join('');

export const HTML_PAGE = '<!DOCTYPE html>\n<html><body><h1>Sign in to the guest network</h1></body></html>';

export const resetAtOnce = { handle: ({ response }) => response.socket.resetAndDestroy() };
export const silentBeforeHeaders = { handle() {} };
export const silentAfterHeaders = { handle: ({ response }) => response.writeHead(200, STREAM).flushHeaders() };

/** Streams `reply` but for its ending, then leaves the response to `then`. */
export const breakingOff = (reply, then = (_response, _rest) => {}) => ({
  ...reply,
  handle({ response, frames }) {
    const start = unfinished(frames);
    response.writeHead(200, STREAM).write(start, () => then(response, frames.join('').slice(start.length)));
  },
});

/** An error inside a stream, as the dialect's API sends one. */
export function errorFrame(dialect, message) {
  if (dialect === 'anthropic') return sse({ type: 'error', error: { type: 'api_error', message } }, 'error');
  if (dialect === 'chat' || dialect === 'google') return sse({ error: { code: 500, message } });
  const response = { status: 'failed', error: { code: 'server_error', message } };
  return sse({ type: 'response.failed', response }, 'response.failed');
}

/** The stream with which the mock would answer its last request. */
export const framesOf = (mock, reply) =>
  new Promise((resolve, reject) => {
    mock.answer({ ...reply, handle: ({ frames }) => resolve(frames) }, mock.last).catch(reject);
  });
