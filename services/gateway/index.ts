import type { Config } from '#libs/config/config';
import { connectRpc } from '#libs/rpc/client';
import { serveRpc } from '#libs/rpc/server';
import { storedSecret } from '#libs/secrets';
import { startService } from '#libs/service';
import { GatewayServiceService } from '#proto/gateway';
import { RouterServiceService } from '#proto/router';
import { createApi } from './handlers.ts';
import { serveRest } from './rest/server.ts';

export function start(config: Config) {
  return startService('gateway', config, async ({ blobs, tracing, log, use }) => {
    const router = use(connectRpc(RouterServiceService, 'router', config.routerAddress, config.serviceToken));
    const api = createApi(config, { router, blobs: blobs(), tracing });
    const token = config.token ?? storedSecret(config.home, 'api-token');

    const checkReady = () => router.checkReady({}, AbortSignal.timeout(2000));
    const rest = use(await serveRest(api, { listener: config.listeners.http, token, checkReady, log }));
    const grpc = use(await serveRpc(GatewayServiceService, api, { listener: config.listeners.grpc, token, log }));
    return { gateway: { url: rest.url, grpc: grpc.address, token } };
  });
}
