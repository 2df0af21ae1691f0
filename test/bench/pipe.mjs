// Floors: proxies to the mock that translate nothing.
import http from 'node:http';

const [port, mockPort, mode] = process.argv.slice(2);
const agent = new http.Agent({ keepAlive: true });

/** What is sent on once the whole request is in. Without one, bytes are copied as they arrive. */
const rewrite = {
  hold: (chunks) => chunks,
  parse: (chunks) => [Buffer.from(JSON.stringify(JSON.parse(Buffer.concat(chunks).toString())))],
}[mode];

function open({ method, url: path, headers }, response) {
  const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
  const upstream = http.request({ host: '127.0.0.1', port: mockPort, agent, method, path, headers }, relay);
  return upstream.on('error', () => response.destroy());
}

http
  .createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    if (!rewrite) return request.pipe(open(request, response));
    const chunks = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', () => {
      const upstream = open(request, response);
      for (const chunk of rewrite(chunks)) upstream.write(chunk);
      upstream.end();
    });
  })
  .listen(Number(port), '127.0.0.1');
