import { readFile } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { asObject, asText, tryParseJson } from '../../core/json.ts';
import { tokenFrom } from './tokens/index.ts';
import { readToken } from './tokens/output.ts';

const VERTEX_HOSTS = /^([a-z\d-]+-aiplatform|aiplatform(\.[a-z\d-]+\.rep)?)\.googleapis\.com$/;

/** Application default credentials, which gcloud resolves: a user's login, a service account or a federation. */
export const googleToken = tokenFrom(({ project = '' }) => ({
  command: ['gcloud', 'auth', 'application-default', 'print-access-token'],
  // With no credentials of the user's, it would probe the network for those of a virtual machine.
  env: { CLOUDSDK_CORE_CHECK_GCE_METADATA: 'false', NO_GCE_CHECK: 'true' },
  name: 'gcloud',
  ownHosts: VERTEX_HOSTS,
  account: project,
  read: async (output) => ({ ...readToken(output), headers: { 'x-goog-user-project': await quotaProject() } }),
  nextSteps: {
    missing: 'Install the Google Cloud CLI, or use an express key.',
    failed: 'Run `gcloud auth application-default login`.',
    unconfirmed: 'For a proxy in front of Vertex AI, use `authCommand`.',
  },
}));

/** Only one that the user has set: naming a project takes a permission that calling its models does not. */
async function quotaProject(): Promise<string> {
  const { GOOGLE_CLOUD_QUOTA_PROJECT, GOOGLE_APPLICATION_CREDENTIALS, CLOUDSDK_CONFIG, APPDATA } = process.env;
  const folder =
    CLOUDSDK_CONFIG || join((process.platform === 'win32' && APPDATA) || join(homedir(), '.config'), 'gcloud');
  const file = GOOGLE_APPLICATION_CREDENTIALS || join(folder, 'application_default_credentials.json');
  const text = await readFile(file, 'utf8').catch(() => '');
  const project = GOOGLE_CLOUD_QUOTA_PROJECT?.trim() || asText(asObject(tryParseJson(text.trim())).quota_project_id);
  return /^[\w.:-]+$/.test(project) ? project : '';
}
