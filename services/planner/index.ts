import { PLANNER_QUEUE } from '#libs/bus/subjects';
import { type Job, startWorker } from '#libs/bus/worker';
import type { Config } from '#libs/config/config';
import { present } from '#libs/errors';
import { startService } from '#libs/service';
import { ellipsis } from '#libs/text';
import { estimateTokens } from '#libs/tokens';
import { markFailed } from '#libs/tracing';
import { NO_USAGE } from '#libs/usage';
import { CallFailure, PlannerServiceService, type PlanRequest, PlanResponse } from '#proto/planner';
import { toolLister } from './catalogue.ts';
import { connectModel } from './model.ts';
import { renderPrompt } from './prompt.ts';
import { readPlan } from './read-plan.ts';

/** It reports no usage, so the router charges all that it had reserved before it tries again. */
const lost = (message: string) =>
  PlanResponse.create({
    outcome: { $case: 'failed', value: { failure: { kind: 'model_error', message }, transient: true } },
  });

/** Makes the smallest possible call, and says which model answered. */
export async function probeModel({ models }: Config): Promise<string> {
  const completion = await connectModel(models)(
    [{ role: 'user', content: 'Say OK.' }],
    16,
    AbortSignal.timeout(60_000),
  );
  if ('failed' in completion) throw new Error(completion.failed.failure?.message);
  return `${models.name} answers at ${models.baseUrl}`;
}

export function start(config: Config) {
  return startService('planner', config, async (resources) => {
    const { log, tracing, use } = resources;
    const listTools = toolLister(resources.blobs());
    const complete = connectModel(config.models);
    const model = config.models.name ?? '';

    async function plan(request: PlanRequest, job: Job): Promise<Pick<PlanResponse, 'outcome' | 'usage'>> {
      const messages = renderPrompt(request, await listTools(request.toolSets));
      const completion = await complete(messages, present(request.reserved, 'a reservation').outputTokens, job.signal);
      if ('failed' in completion)
        return { outcome: { $case: 'failed', value: completion.failed }, usage: { ...NO_USAGE, modelCalls: 1 } };
      const usage = {
        modelCalls: 1,
        inputTokens: completion.inputTokens ?? estimateTokens(messages.map(({ content }) => content).join()),
        outputTokens: completion.outputTokens ?? estimateTokens(completion.text),
      };
      const read = completion.cutOff
        ? { problems: ['The answer was cut off. Make a shorter plan.'] }
        : readPlan(completion.text);
      if ('value' in read) return { outcome: { $case: 'plan', value: read.value }, usage };
      const value = CallFailure.create({
        failure: { kind: 'invalid_plan', message: read.problems.join(' ') },
        answer: ellipsis(completion.text, 1500),
      });
      return { outcome: { $case: 'failed', value }, usage };
    }

    const worker = await startWorker(await resources.bus(), {
      queue: PLANNER_QUEUE,
      method: PlannerServiceService.plan,
      slots: config.slots.planner,
      log,
      abandon: lost,
      async handle(request, job) {
        // One reservation pays for one call, and an earlier delivery may have made it.
        if (job.repeated) return lost('A model call was interrupted.');
        const attributes = {
          'gen_ai.operation.name': 'chat',
          'gen_ai.provider.name': 'openai',
          'gen_ai.request.model': model,
        };
        return tracing.span(`chat ${model}`, { parent: job.traceparent, attributes }, async (span) => {
          const startedAtMs = Date.now();
          const { outcome, usage } = await plan(request, job);
          span?.setAttributes({
            'gen_ai.usage.input_tokens': usage?.inputTokens,
            'gen_ai.usage.output_tokens': usage?.outputTokens,
          });
          if (outcome?.$case === 'failed') markFailed(span, outcome.value.failure);
          return { outcome, usage, model, durationMs: Date.now() - startedAtMs };
        });
      },
    });
    use(worker);
    return {};
  });
}
