/** Names a command: the event at `seq` in the task's log asked for it, and the workers of `queue` take it. */
export interface Address {
  queue: string;
  task: string;
  seq: number;
}

export const COMMAND_STREAM = 'chela-commands';
export const PLANNER_QUEUE = 'planner';
export const VERIFIER_QUEUE = 'verifier';
export const toolQueue = (toolSet: string): string => `tools-${toolSet}`;

export const commandSubject = ({ queue, task, seq }: Address): string => `cmd.${queue}.${task}.${seq}`;
export const resultSubject = ({ queue, task, seq }: Address): string => `result.${queue}.${task}.${seq}`;

/** Tells every worker to drop the task's commands from before `seq`. */
export const abortSubject = (task: string, seq: number): string => `abort.all.${task}.${seq}`;

export function addressOf(subject: string): Address {
  const [, queue = '', task = '', seq] = subject.split('.');
  return { queue, task, seq: Number(seq) };
}
