import { Readable } from 'node:stream';

/**
 * A transport that connects to nothing. `answer({ url, body })` gives `{ status, chunks }`, or a value to send as JSON.
 * It is for recorded replies and for providers at their real addresses.
 */
export function cannedTransport(answer) {
  const requests = [];
  return {
    requests,
    async send({ url, headers, body }) {
      const request = {
        url: url.href,
        headers,
        body: body.length > 0 ? JSON.parse(Buffer.concat(body).toString()) : undefined,
      };
      requests.push(request);
      const reply = await answer(request);
      const { status = 200, chunks = [Buffer.from(JSON.stringify(reply))] } = reply;
      return { status, headers: {}, body: Readable.from(chunks) };
    },
    close() {},
  };
}
