import type { IncomingHttpHeaders } from 'node:http';
import type { Activity, Usage } from './activity.ts';
import { attached } from './cached.ts';
import type { Emit, Finish } from './conversation/events.ts';
import type { ImagePart, ModelRequest } from './conversation/index.ts';
import type { GatewayError } from './errors.ts';
import type { Provider, Route, Target } from './provider/index.ts';

/** Gets one reply into `sink`. It has ended properly if this resolves. */
export type ModelCall = (request: ModelRequest, context: CallContext, sink: Sink) => Promise<Outcome>;

/** One behaviour around a model call. It may change the request or the events, or call `next` more than once. */
export type Step = (next: ModelCall) => ModelCall;

export interface Sink {
  readonly emit: Emit;
  /** Whether anything has been shown, after which no other attempt may take this one's place. */
  readonly hasOutput: () => boolean;
  /** Called after each batch of events. A promise holds the provider back. */
  readonly flush: () => Promise<void> | undefined;
}

export interface Outcome {
  finish: Finish;
  /** `input` is the size of the context, by which Codex decides when to compact. */
  usage?: Usage;
}

export interface Thread {
  /** Absent for a request that belongs to no thread of Codex's. */
  readonly id?: string;
  /** Anchors caches of the thread's translation. It is dropped at any moment, so it may change no request. */
  readonly memo?: object;
}

/** Codex's request, for the providers that may see its headers. */
export interface Caller {
  headers: IncomingHttpHeaders;
  /** Its bearer token, unless that is the gateway's own, which goes to no provider. */
  login?: string;
}

/** What the program around the gateway provides to every call. */
export interface CallHost {
  /** Callers pass no prompts and no secrets. */
  log: Record<'info' | 'warn' | 'error', (message: string) => void>;
  onActivity(activity: Activity): void;
  /** How long a provider may send nothing before its request is ended. */
  silenceLimitMs(): number;
  /** Gets, or with `body` posts for, a JSON document on the provider's origin. */
  fetchJson?(provider: Provider, url: string, body?: unknown, signal?: AbortSignal): Promise<unknown>;
  /** Throws when the day's budget does not let a request to this model start. Gives a notice for the user otherwise. */
  checkBudget?(target: Target): string | undefined;
  /** When the user last picked a model. */
  lastPickAt?(): Promise<number>;
  /** Takes the context size that a request has shown a model to have. */
  learnWindow?(target: Target, contextWindow: number): void;
}

/** What a call's activity takes from its context. */
export type CallFacts = Pick<Activity, 'purpose' | 'role' | 'cwd' | 'fallbackFrom' | 'stay' | 'named' | 'memoised'>;

export interface CallContext extends Route, CallFacts {
  host: CallHost;
  /** All the steps, for a step that has a job for the helper model. */
  pipeline: ModelCall;
  thread: Thread;
  signal?: AbortSignal;
  caller?: Caller;
  /** Tells the user what was changed so that the request could go. Steps above the meter use `request.notices`. */
  notify?(notice: string): void;
  /** Shows, until its first output, that the request waits for the model to load. */
  onLoading?(): void;
  /** Whether nothing more will be tried after this error. */
  isFinal?(error: GatewayError): boolean;
  /** Asked before sending again, after a kept connection turned out to be dead. */
  mayResend?(): boolean;
  /** Throws when the reply, though whole, is of no use. */
  verify?(outcome: Outcome): void;
  /** Whether this model has refused the image, although it sees others. */
  refusesImage?(image: ImagePart): boolean;
}

/** A step that other requests pass by, so that they do not pay for entering it. */
export const onlyIf =
  (applies: (request: ModelRequest, context: CallContext) => unknown, step: Step): Step =>
  (next) => {
    const call = step(next);
    return (request, context, sink) => (applies(request, context) ? call : next)(request, context, sink);
  };

/** A sink whose events go to `emit`, which passes on those that it lets through. */
export const intercept = ({ hasOutput, flush }: Sink, emit: Emit): Sink => ({ emit, hasOutput, flush });

/** A step's own state for each thread. It lives in memory: what must last goes into the thread, as a note. */
export const perThread = <State extends object>(create: () => State) => attached<Thread, State>(create);
