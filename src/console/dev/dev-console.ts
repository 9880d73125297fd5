import type { IncomingMessage, ServerResponse } from 'node:http';
import { DevBackend, type DevOptions } from './dev-backend';
import type { Report, Witness } from '../../local';
import { isLoopback } from '../server/guards';
import { Site, type SiteOptions } from '../server/site';

const USUAL_PATH = '/console';
const SPARE_PATH = '/cdk8s-fn/console';

/** The console on the gateway of `dev`. It has no token, as the gateway offers the same without one. */
export class DevConsole {
  private readonly backend: DevBackend;
  private readonly site: Site;

  constructor(private readonly options: DevOptions & Pick<SiteOptions, 'explain'>) {
    this.backend = new DevBackend(options);
    this.site = new Site({ backend: this.backend, explain: options.explain });
  }

  public get witness(): Witness {
    return this.backend.recorder;
  }

  /** An HTTP trigger's own path comes first, as it is what ships. */
  public get path(): string {
    const { triggers } = this.options.app().directory.topology;
    const isClaimed = triggers.some((trigger) => trigger.kind === 'http' && /^\/console(\/|$)/.test(trigger.path));
    return isClaimed ? SPARE_PATH : USUAL_PATH;
  }

  public report(report: Report): void {
    this.backend.report(report);
  }

  /** Whether the request was for the console. */
  public intercept(request: IncomingMessage, response: ServerResponse): boolean {
    const [, path, target] = /^((?:\/cdk8s-fn)?\/console)(\/.*)?$/s.exec(request.url!) ?? [];
    if (path === undefined || !isLoopback(request.headers) || (path !== SPARE_PATH && path !== this.path)) return false;
    if (target === undefined) response.writeHead(307, { location: `${path}/` }).end();
    else void this.site.serve(request, response, target);
    return true;
  }
}
