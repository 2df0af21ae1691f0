/** VS Code's `LogOutputChannel` and `console` both fit. Callers pass no prompts and no secrets. */
export interface Logger {
  info(message: string): void;
  warn(message: string): void;
  error(message: string): void;
}
