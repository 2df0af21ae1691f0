import { readdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { EndpointStore } from '../../../src/server/windows/store.ts';
import { GatewayClient } from '../../support/client.ts';
import { until } from '../../support/loopback.ts';
import { useRig } from '../../support/rig.ts';
import { startDriver } from './drivers.ts';
import { findEditor } from './install.ts';
import { createProfile, type ProfileOptions } from './profile.ts';
import { EditorWindow } from './window.ts';

/** For mocha's `this.timeout`: the first test may have to install the editor. */
export const EDITOR_TIMEOUT_MS = 300_000;

/** Starts a real editor, with no window yet, in a throwaway profile. `stop` ends it and deletes the profile. */
export async function startEditor(options: ProfileOptions & { askForTrust?: boolean } = {}) {
  const install = await findEditor();
  const extensions = [join(import.meta.dirname, 'probe'), ...(options.extensions ?? [])];
  const profile = await createProfile(install, { ...options, extensions });
  let driver = await startDriver(install, profile, options.askForTrust);
  const windows: EditorWindow[] = [];

  return {
    ...profile,
    kind: install.kind,

    /** Opens a window on a folder or `.code-workspace` file, and waits until the extension is active. */
    async openWindow(path = profile.project) {
      const window = new EditorWindow(undefined, profile, driver);
      await window.attach(async () => {
        window.page = await driver.open(path);
      });
      windows.push(window);
      return window;
    },

    /** The gateway's port and token. */
    async endpoint() {
      const { port, token } = await this.serving();
      return { port, token };
    },

    /** Waits until a window serves the gateway, and returns a client for it. */
    serving() {
      const folder = join(profile.stateDir, 'gateway');
      const store = new EndpointStore(folder);
      const clientOfOwner = async () => {
        const endpoint = (await readdir(folder).catch(() => [])).some(Number) && (await store.current());
        return endpoint && (await store.hasLivingOwner(endpoint)) && new GatewayClient(endpoint.port, endpoint.token);
      };
      return until(clientOfOwner, 'a window to serve the gateway', 60_000);
    },

    /** Waits until a second window follows the one that serves. */
    following() {
      return until(async () => (await this.log()).includes('Another window serves'), 'a window to follow', 60_000);
    },

    /** What every window has written to the Switchboard log. */
    async log() {
      const files = await readdir(join(profile.userData, 'logs'), { recursive: true });
      const ours = files.filter((file) => file.endsWith('Switchboard.log'));
      return (await Promise.all(ours.map((file) => readFile(join(profile.userData, 'logs', file), 'utf8')))).join('');
    },

    /** Closes every window and the editor, runs `meanwhile`, and starts again on the same profile with no window. */
    async restart(meanwhile?: () => unknown) {
      for (const window of windows.splice(0)) await window.close();
      await driver.stop();
      await meanwhile?.();
      driver = await startDriver(install, profile, options.askForTrust);
    },

    async stop() {
      await driver.stop();
      await rm(profile.root, { recursive: true, force: true, maxRetries: 10 });
    },
  };
}

/** Call inside `describe`, with its `this`. As `useRig`, with `editor(options)`. */
export function useEditor(suite) {
  suite.timeout(EDITOR_TIMEOUT_MS);
  const rig = useRig();
  async function editor(options = {}) {
    const started = await startEditor(options);
    await rig.own({ close: started.stop });
    return started;
  }
  return { ...rig, editor };
}
