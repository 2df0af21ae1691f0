const HEARTBEAT_MS = 3000;
/** Counted in beats, not in time, so that a machine's sleep or a stall of this process is one miss at most. */
const MAX_MISSED = 4;

interface HeartbeatOptions {
  /** Settles when the window answers. */
  ask(): PromiseLike<unknown> | undefined;
  /** Fires on every beat. */
  onBeat(): void;
  everyMs?: number;
}

/** Tells whether a window is still there. A remote window's extension host outlives its connection by hours. */
export class Heartbeat {
  /** Settles when the open question is answered. */
  answer: Promise<unknown> = Promise.resolve();
  private missed = 0;
  private readonly timer: NodeJS.Timeout;

  constructor({ ask, onBeat, everyMs = HEARTBEAT_MS }: HeartbeatOptions) {
    this.timer = setInterval(() => {
      if (this.missed++ === 0) this.answer = Promise.allSettled([ask()]).then(() => (this.missed = 0));
      onBeat();
    }, everyMs).unref();
  }

  get isSilent(): boolean {
    return this.missed > MAX_MISSED;
  }

  stop(): void {
    clearInterval(this.timer);
  }
}
