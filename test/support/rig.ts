import { createCodex } from './codex/index.ts';
import { startGateway } from './gateway.ts';
import { startMockProvider } from './mocks/mock-provider.ts';

/** Call inside `describe`. What the returned functions start is closed after each test. */
export function useRig() {
  const started = [];
  afterEach(async () => {
    for (const part of started.splice(0).reverse()) await part.close();
  });

  async function own(starting) {
    const part = await starting;
    started.push(part);
    return part;
  }
  const mock = (dialect, options = {}) => own(startMockProvider(dialect, options));
  const gateway = (settings, options = {}) => own(startGateway(settings, options));

  return {
    own,
    mock,
    gateway,
    codex: (to, options = {}) => own(createCodex(to, options)),
    /** One mock, as provider `acme`, behind a gateway that has its first model chosen. */
    async start(dialect, options = {}) {
      const acme = await mock(dialect, options);
      return { mock: acme, gateway: await gateway({ providers: { acme } }) };
    },
    /** Two mocks, as providers `home` (chosen) and `away`. */
    async startPair(homeDialect, awayDialect) {
      const [home, away] = [await mock(homeDialect), await mock(awayDialect)];
      return { home, away, gateway: await gateway({ providers: { home, away } }) };
    },
  };
}
