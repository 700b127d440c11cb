import { createLogUpdate } from 'log-update';
import { plural } from '#libs/text';
import type { Event } from '#proto/events';
import type { PlanResponse } from '#proto/planner';
import { details, failureLine, oneLine, stepLine, stepTitle, tokens, verdictLines } from './lines.ts';
import { bold, cyan, dim, duration, note, yellow } from './style.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 80;

function plannedLine({ outcome, usage, durationMs }: PlanResponse): string {
  if (outcome?.$case === 'plan') {
    const { steps, giveUp } = outcome.value;
    return `${bold('Plan')} ${giveUp ? 'gives up' : steps.length > 0 ? plural(steps.length, 'step') : 'a reply'}  ${details(tokens(usage), duration(durationMs))}`;
  }
  const failure = outcome?.value.failure;
  return `${bold('Plan')} ${failure ? failureLine(failure) : ''}`;
}

/** Shows a task's events as they come. On a terminal, work in progress is drawn below the finished lines. */
export class Progress implements Disposable {
  readonly #live = process.stderr.isTTY ? createLogUpdate(process.stderr, { showCursor: true }) : undefined;
  readonly #ticker = this.#live && setInterval(() => this.#draw(), FRAME_MS);
  readonly #busy = new Map<string | number, { title: string; sinceMs: number }>();
  #isBaseline = false;
  #rounds: number;
  #lastLine = '';

  constructor(roundsBefore: number) {
    this.#rounds = roundsBefore;
  }

  show({ fact, atMs }: Event): void {
    const line = fact && this.#take(fact, atMs);
    // A model call that is tried again says the same each time.
    if (line && !(line === this.#lastLine && fact.$case === 'planned')) {
      this.#live?.clear();
      note(line);
      this.#lastLine = line;
    }
    this.#draw();
  }

  #take({ $case, value }: NonNullable<Event['fact']>, sinceMs: number): string | undefined {
    switch ($case) {
      case 'submitted':
        return (
          value.spec?.plan && `${bold('Saved plan')} ${plural(value.spec.plan.steps.length, 'step')}, no model needed`
        );
      case 'planRequested':
        return void this.#busy.set('task', { title: 'Planning', sinceMs });
      case 'planned':
        this.#busy.delete('task');
        return plannedLine(value);
      case 'stepStarted':
        return void this.#busy.set(value.number, { title: stepTitle(value.step), sinceMs });
      case 'stepFinished':
        this.#busy.delete(value.number);
        return stepLine(value.step, value.result);
      case 'previewed':
        this.#busy.delete(value.number);
        return `  ${yellow('?')} ${stepTitle(value.step)}  ${dim('needs approval')}`;
      case 'approved':
        return void this.#busy.set(value.number, { title: stepTitle(value.step), sinceMs });
      case 'stepSkipped':
        return stepLine(value.step, undefined);
      case 'verificationStarted':
        this.#isBaseline = value.baseline;
        return void this.#busy.set('task', {
          title: value.baseline ? 'Running the checks before any change' : 'Verifying',
          sinceMs,
        });
      case 'verified':
        this.#busy.delete('task');
        return this.#isBaseline
          ? verdictLines('Baseline', value, value.outcome === 'could_not_run' ? 3 : 0)
          : verdictLines(`Round ${++this.#rounds}`, value, 3);
      case 'told':
        return `${bold('You')} ${oneLine(value.text)}`;
      case 'resumed':
        return yellow('Resumed');
      case 'ended':
        return void this.#busy.clear();
    }
  }

  #draw(): void {
    const frame = cyan(SPINNER[Math.floor(Date.now() / FRAME_MS) % SPINNER.length] ?? '');
    const lines = [...this.#busy].map(
      ([key, { title, sinceMs }]) =>
        `${key === 'task' ? '' : '  '}${frame} ${title}  ${dim(duration(Math.max(Date.now() - sinceMs, 0)))}`,
    );
    if (lines.length > 0) this.#live?.(lines.slice(0, 10).join('\n'));
    else this.#live?.clear();
  }

  [Symbol.dispose](): void {
    clearInterval(this.#ticker);
    this.#live?.clear();
  }
}
