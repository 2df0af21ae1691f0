import { startMockProvider } from '../mock-provider.ts';
import { bedrock } from './bedrock.ts';
import { foundry } from './foundry.ts';
import { StandIns } from './programs.ts';
import { vertex } from './vertex.ts';

export const CLOUDS = { bedrock, vertex, foundry };

/**
 * A mock provider that serves all of a cloud's protocols on one origin, and refuses what the cloud refuses.
 * `auth` is `key`, `microsoft`, or by default the cloud's program, whose stand-in is found with `mock.programs.env`.
 * `mock.expire()` ends the current credentials and has the stand-in print new ones. `mock.planted` holds every secret.
 */
export async function startCloud(preset, { model, ...options } = {}) {
  const cloud = CLOUDS[preset];
  const mock = await startMockProvider('chat', { models: cloud.models, auth: cloud.signIn, ...options });
  const { serve, read, answer, close, nextId } = Object.getPrototypeOf(mock);
  const programs = new StandIns();
  programs.install(cloud.program, `[ "$*" = "${cloud.arguments}" ] && cat "$0.out"`);
  const entry = { preset, baseUrl: mock.origin, auth: mock.auth, ...cloud.entry(mock), ...options.settings };
  Object.defineProperty(mock, 'entry', { value: entry });
  Object.assign(mock, {
    model: model ?? mock.model,
    programs,
    planted: [mock.key],
    runs: () => programs.runs(cloud.program),
    nextId: nextId.bind(mock),
    answerOther: (request) => cloud.answerOther(request, mock),
    expire() {
      programs.prints(cloud.program, cloud.issue(mock));
      mock.planted.push(mock.key);
    },
    async serve(incoming, response) {
      const route = cloud.routes.find(({ turnPath }) => turnPath.test(incoming.url)) ?? cloud.routes.at(-1);
      const secret = route.secretIn(incoming.headers, mock);
      if (secret) mock.planted.push(secret);
      const isAccepted = Boolean(secret) && (await (cloud.accepts?.(secret, mock) ?? secret === mock.key));
      const api = { ...route, isAuthorised: () => isAccepted };
      return serve.call(Object.create(mock, { api: { value: api } }), incoming, response);
    },
    read(request, route) {
      read.call(this, request, route?.model ? { ...route, model: decodeURIComponent(route.model) } : route);
    },
    answer(reply, ...rest) {
      return answer.call(this, { handle: this.api.handle, ...reply }, ...rest);
    },
    async close() {
      await close.call(mock);
      programs.close();
    },
  });
  if (mock.auth === cloud.signIn) mock.expire();
  return mock;
}
