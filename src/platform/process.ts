/** Where a gateway listens on this machine, and what it asks of callers. */
export interface GatewayEndpoint {
  port: number;
  token: string;
}

export function isRunning(pid: number): boolean {
  try {
    return pid > 0 && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EPERM';
  }
}
