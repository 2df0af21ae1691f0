// Loaded into dist/serve.js, to tell the parent process what the gateway is using.
const { existsSync, readFileSync } = require('node:fs');

const MB = 1024 * 1024;

/** On Linux, `maxRSS` starts at the size of the parent process. */
const peakKb = () =>
  existsSync('/proc/self/status')
    ? Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1])
    : process.resourceUsage().maxRSS;

process.on('disconnect', () => process.exit());
let delays;
process.on('message', (message) => {
  // The longest stall since the last such message.
  if (message === 'stall') {
    delays ??= require('node:perf_hooks').monitorEventLoopDelay({ resolution: 1 });
    delays.enable();
    process.send(delays.max / 1e6);
    return delays.reset();
  }
  const { user, system } = process.cpuUsage();
  // Buffers are released only by the collection after the one that finds them dead.
  globalThis.gc();
  globalThis.gc();
  const { heapUsed, external } = process.memoryUsage();
  const count = (kind) => process.getActiveResourcesInfo().filter((name) => name === kind).length;
  process.send({
    cpuMs: (user + system) / 1000,
    peakMb: peakKb() / 1024,
    heldMb: (heapUsed + external) / MB,
    sockets: count('TCPSocketWrap'),
    timers: count('Timeout'),
  });
});
