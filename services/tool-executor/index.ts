import { toolQueue } from '#libs/bus/subjects';
import { startWorker } from '#libs/bus/worker';
import type { Config } from '#libs/config/config';
import { connectRpc } from '#libs/rpc/client';
import { startService } from '#libs/service';
import { markFailed } from '#libs/tracing';
import { openWorkbench } from '#libs/workbench';
import { ExecutorServiceService } from '#proto/executor';
import { StepResult } from '#proto/plan';
import { RouterServiceService } from '#proto/router';
import { describeToolSet } from './announce.ts';
import { type Executor, execute } from './execute.ts';
import { BUILT_IN_TOOLS } from './tools/index.ts';

const TOOL_SET = 'builtin';

export function start(config: Config) {
  return startService('tool-executor', config, async (resources) => {
    const { log, tracing, use } = resources;
    const bus = await resources.bus();
    const router = use(connectRpc(RouterServiceService, 'router', config.routerAddress, config.serviceToken));
    const executor: Executor = {
      tools: BUILT_IN_TOOLS,
      config,
      workbench: await openWorkbench(config, resources),
      stepsOf: async (id, index) =>
        (await router.getReport({ id })).turns.flatMap(({ attempt, steps }) => (attempt === index ? steps : [])),
    };
    await router.announceTools(await describeToolSet(TOOL_SET, executor.tools, config, resources.blobs()));

    const worker = await startWorker(bus, {
      queue: toolQueue(TOOL_SET),
      method: ExecutorServiceService.execute,
      slots: config.slots.executor,
      log,
      abandon: (reason) =>
        StepResult.create({ failure: { kind: 'tool_failed', message: `The step could not be run: ${reason}` } }),
      handle(request, job) {
        const tool = request.step?.tool;
        const attributes = {
          'gen_ai.operation.name': 'execute_tool',
          'gen_ai.tool.name': tool,
          'chela.step': request.number,
        };
        return tracing.span(`execute_tool ${tool}`, { parent: job.traceparent, attributes }, async (span) => {
          const result = await execute(executor, request, job);
          markFailed(span, result.failure);
          return result;
        });
      },
    });
    use(worker);
    return {};
  });
}
