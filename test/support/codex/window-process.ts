// A connected window that a test can kill. Its argument is the Codex home.
import { connectedTo, openWindow } from './codex-link.ts';

process.stdin.resume();
// Makes a limit on file sizes an error, as a full disk is.
process.on('SIGXFSZ', () => {});
void openWindow(process.argv[2])
  .set(connectedTo({ port: 21400, token: 'doomed' }))
  .then(() => console.log('connected'));
