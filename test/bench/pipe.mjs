// The floor: a proxy that copies bytes to the mock and back, and understands none of them.
import http from 'node:http';

const [port, mockPort] = process.argv.slice(2).map(Number);
const agent = new http.Agent({ keepAlive: true });

http
  .createServer({ keepAliveTimeout: 600_000 }, (request, response) => {
    const { method, url: path, headers } = request;
    const upstream = http.request({ host: '127.0.0.1', port: mockPort, agent, method, path, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode, reply.headers)),
    );
    request.pipe(upstream.on('error', () => response.destroy()));
  })
  .listen(port, '127.0.0.1');
