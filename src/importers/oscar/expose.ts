import { readScript } from './script';
import { Field } from '../input/field';
import { Template } from '../input/variables';
import { FunctionModel } from '../model';
import { Project } from '../project';
import { readProbePath } from '../settings/image';
import { autoscale, readRange } from '../settings/scaling';

const DEFAULTS = { min: 1, max: 10, cpuPercent: 80, port: 80 };

/** A service with an `expose` block keeps running, behind a route. */
export function readExposed(project: Project, fn: FunctionModel, service: Field, image: Template): void {
  const expose = service.get('expose');
  const base = `/system/services/${fn.name}/exposed`;
  const keepsPrefix = expose.get('rewrite_target').flag();
  const isDirect = expose.get('probe_mode').text()?.toLowerCase() === 'direct';
  const healthPath = readProbePath(expose.get('health_path')) ?? '/';
  const usesOwnCommand = expose.get('default_command').flag();
  if (usesOwnCommand) service.ignore('script');

  const [port] = expose.get('api_port').or(expose.get('port')).items();
  fn.code = {
    kind: 'image',
    image,
    port: port?.positive(65_535) ?? DEFAULTS.port,
    healthPath: keepsPrefix && !isDirect ? base + healthPath : healthPath,
    script: usesOwnCommand ? undefined : readScript(project, fn, service.get('script')),
  };
  fn.scaling = autoscale(expose.get('min_scale'), {
    ...readRange(expose.get('min_scale'), expose.get('max_scale'), DEFAULTS),
    cpuPercent: expose.get('cpu_threshold').positive() ?? DEFAULTS.cpuPercent,
  });

  const login = expose.get('set_auth');
  // A value that cannot be read must not open the service either.
  if (login.flag() ?? login.isSet) {
    expose.ignore('auth_type');
    login.supply(
      "OSCAR asked callers to log in, so this has no route yet. Add one with your ingress controller's annotations for that.",
    );
    return;
  }
  if (!keepsPrefix) {
    expose.note(
      'dropped',
      `OSCAR took ${base} off a request's path, and the image now gets it all. To serve it from /, give it a \`host\` and no \`path\`.`,
      'source',
    );
  }
  const hasNodePort = expose
    .get('nodePort')
    .items()
    .some((item) => item.integer(0, 65_535) !== 0);
  project.addTrigger({
    name: `${fn.name}-http`,
    origin: expose,
    inputs: [expose],
    source: {
      kind: 'http',
      path: base,
      privateBecause: hasNodePort ? 'OSCAR gave this service a node port and no Ingress' : undefined,
    },
    target: { kind: 'function', fn },
  });
}
