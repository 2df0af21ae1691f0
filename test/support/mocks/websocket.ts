import { Readable, Writable } from 'node:stream';
import { WebSocketServer } from 'ws';

const failure = (status, code, message) => ({
  type: 'error',
  status,
  error: { type: 'invalid_request_error', code, message },
});

/**
 * Lets a Responses mock take requests over a WebSocket. As at OpenAI, a socket remembers only its last response, and a
 * failure evicts it. The mock sees each request whole, as it was put back together.
 *
 * The result has `sockets` (each with its handshake's `headers`), `messages` as they were sent, and `uploaded`: the
 * bytes that all connections have carried to the mock. Set `refusal` to answer handshakes with that status, and
 * `events` to a function of a message that gives the events to send before its reply.
 */
export function acceptWebSockets(mock) {
  const server = new WebSocketServer({ noServer: true, perMessageDeflate: true });
  const connections = [];
  const front = {
    sockets: [],
    messages: [],
    handshakes: 0,
    get uploaded() {
      return connections.reduce((sum, { bytesRead }) => sum + bytesRead, 0);
    },
    close() {
      for (const socket of front.sockets) socket.terminate();
    },
  };
  mock.server.on('connection', (connection) => connections.push(connection));
  mock.server.on('upgrade', (handshake, connection, head) => {
    front.handshakes++;
    const refusal = front.refusal ?? (mock.api.isAuthorised(credentialsOf(handshake, mock), mock) ? 0 : 401);
    if (refusal) return connection.end(`HTTP/1.1 ${refusal} Refused\r\ncontent-length: 0\r\n\r\n`);
    server.handleUpgrade(handshake, connection, head, (socket) => {
      front.sockets.push(Object.assign(socket, { headers: handshake.headers, connection }));
      socket.on('error', () => {}).on('message', (data) => respond(JSON.parse(data), socket, handshake));
    });
  });

  function respond(message, socket, handshake) {
    front.messages.push(message);
    const send = (event) => socket.send(JSON.stringify(event));
    const { type, previous_response_id: previous, generate, ...body } = message;
    const { last } = socket;
    socket.last = undefined;
    if (type !== 'response.create') return send(failure(400, 'invalid_type', 'Unknown event type.'));
    if (socket.isExpired) return send(failure(400, 'websocket_connection_limit_reached', 'Create a new connection.'));
    if (previous && previous !== last?.id) return send(failure(400, 'previous_response_not_found', 'Not found.'));
    if (previous) body.input = [...last.items, ...body.input];
    if (generate === false) {
      socket.last = { id: mock.nextId('resp_'), items: body.input };
      return send({ type: 'response.completed', response: { id: socket.last.id } });
    }
    for (const event of front.events?.(message) ?? []) send(event);
    const request = Object.assign(Readable.from([JSON.stringify(body)]), {
      method: 'POST',
      url: handshake.url,
      headers: credentialsOf(handshake, mock),
    });
    void mock.serve(request, replyOver(socket, body.input));
  }
  return front;
}

/** Over a socket, Azure takes its key as a bearer token. */
function credentialsOf({ headers }, { dialect, auth }) {
  if (dialect !== 'azure' || auth !== 'key') return headers;
  return { ...headers, 'api-key': headers.authorization?.slice('Bearer '.length), authorization: undefined };
}

/** Takes the mock's HTTP reply, and sends it as messages. */
function replyOver(socket, input) {
  const items = [...input];
  let head = { status: 200 };
  let text = '';
  function send(event) {
    if (event.type === 'response.output_item.done') items.push(event.item);
    if (event.type === 'response.completed') socket.last = { id: event.response.id, items };
    socket.send(JSON.stringify(event));
  }
  const reply = new Writable({
    write(chunk, _encoding, done) {
      const frames = (text + chunk).split('\n\n');
      text = frames.pop();
      for (const frame of frames) send(JSON.parse(frame.slice(frame.indexOf('data: ') + 'data: '.length)));
      done();
    },
    final(done) {
      if (head.status !== 200) send({ type: 'error', ...head, ...JSON.parse(text) });
      done();
    },
  });
  socket.once('close', () => reply.destroy()).setMaxListeners(0);
  reply.writeHead = (status, headers) => {
    head = { status, headers };
    return reply;
  };
  return reply;
}
