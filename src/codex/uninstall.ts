// The editor runs this once the extension has been uninstalled.
import { messageOf } from '../core/errors.ts';
import { settleConfig } from './config/index.ts';
import { codexHome } from './home.ts';
import { notedInstallations, uninstall } from './installation.ts';

function report(error: unknown): void {
  console.error(messageOf(error));
  process.exitCode = 1;
}

async function main(): Promise<void> {
  for (const installation of await notedInstallations(__dirname)) await uninstall(installation).catch(report);
  // A version that never ran has no notes.
  await settleConfig(codexHome());
}

main().catch(report);
