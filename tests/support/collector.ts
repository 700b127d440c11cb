import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const attributesOf = ({ attributes = [] }) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, Object.values(value)[0]]));

/** Receives spans over OTLP. */
export async function startCollector() {
  const spans = [];
  const server = createServer(async (request, response) => {
    for (const { resource, scopeSpans } of (await json(request).catch(() => ({}))).resourceSpans ?? []) {
      const service = attributesOf(resource)['service.name'];
      spans.push(
        ...scopeSpans
          .flatMap((scope) => scope.spans)
          .map((span) => ({ ...span, service, attributes: attributesOf(span) })),
      );
    }
    response.setHeader('content-type', 'application/json').end('{}');
  }).unref();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    env: {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_SCHEDULE_DELAY: '50',
    },
    spansOf: ({ traceId }) => spans.filter((span) => span.traceId === traceId),
  };
}
