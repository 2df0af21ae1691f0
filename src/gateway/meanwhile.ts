/**
 * Runs a task once the provider's request has been written, or sooner if the turn has to wait for anything first.
 * It then costs the first token nothing. Node writes a request in the tick after it is made, and no I/O comes between.
 */
export const meanwhile = (task: () => void): void => process.nextTick(process.nextTick, task);
