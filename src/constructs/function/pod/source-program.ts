import { Construct } from 'constructs';
import { BROKEN, CodeContext, Program, RUNTIME_SERVER } from './program';
import { shellCommand } from './shell-command';
import { adapterFolder, PodProgram, RUNTIME_DIR } from '../../../contract/pod-layout';
import { Checker, show } from '../../core/checks/checker';
import { checkOptions } from '../../core/checks/options';
import { codeOptionsOf } from '../../core/cluster';
import { podProgramConfigMap } from '../../core/objects/content-config-map';
import { checkText } from '../../core/objects/text';
import { checkImage } from '../../core/pods/images';
import { HandlerStyle, WEB_APP_STYLES } from '../handler-style';
import { AssetOptions, Packaging } from '../packaging/asset-options';
import { PackagingTarget } from '../packaging/code-package';
import { conventionOf } from '../packaging/convention';
import { packageAsset, packageInline } from '../packaging/package-code';
import { ship, Shipment } from '../packaging/shipment';
import { recordSource } from '../packaging/source-record';
import { Runtime } from '../runtime';

const COMMANDS = {
  node: [
    'node',
    '--enable-source-maps',
    '--preserve-symlinks',
    '--preserve-symlinks-main',
    `${RUNTIME_DIR}/${PodProgram.node.main}`,
  ],
  python: ['python3', '-u', '-B', `${RUNTIME_DIR}/${PodProgram.python.main}`],
};

/** Their code writes whole responses, which may be events. */
const REPLYING_STYLES = [HandlerStyle.KNATIVE_FUNC, ...WEB_APP_STYLES];

export function bindInline(context: CodeContext, text: string): Program {
  return bindSource(context, (target) => ship(context, packageInline(text, target)));
}

export function bindAsset(context: CodeContext, path: string, given: AssetOptions): Program {
  const check = new Checker(context.scope);
  const options = checkOptions(check, 'AssetOptions', given);
  const packaging = check.oneOf('packaging', options.packaging, Packaging, 'Packaging');
  return bindSource(context, (target) => {
    const shipment = ship(context, packageAsset(path, options, target), packaging);
    recordSource(
      { path, options, language: target.language, style: context.style, handler: context.handler },
      shipment,
    );
    return shipment;
  });
}

/** Runs source code on the context's runtime, however `deliver` gets it into the pod. */
function bindSource(context: CodeContext, deliver: (target: PackagingTarget) => Shipment): Program {
  const { scope, runtime, handler, style, isJob } = context;
  const check = new Checker(scope);
  if (!check.implements('runtime', runtime, '_language', 'a Runtime, such as Runtime.NODE_24')) return BROKEN;
  if (!isUsable(check, runtime!, handler, isJob)) return BROKEN;
  const language = runtime!._language();
  const convention = check.attempt(() => conventionOf(style, language, handler));
  const canBuildImage = codeOptionsOf(scope).imageRepository !== undefined;
  const shipment = convention && check.attempt(() => deliver({ language, convention, canBuildImage }));
  if (convention === undefined || shipment === undefined) return BROKEN;

  const { code, image, volumes, volumeMounts } = shipment;
  const configMap = shipment.layout && shipment.configMap;
  if (language.name === 'shell') {
    const command = shellCommand(language.shell, code);
    return { kind: 'shell', configMap, container: { image, command }, volumes, volumeMounts, server: RUNTIME_SERVER };
  }
  return {
    kind: language.name,
    configMap,
    handler: { entry: code.entry, handler: code.handler ?? convention.handlers[0], style },
    container: { image, command: [...COMMANDS[language.name], ...(isJob ? ['job'] : [])] },
    volumes: [...volumes, { name: 'runtime', ...runtimeSource(scope, language.name, style) }],
    volumeMounts: [...volumeMounts, { name: 'runtime', mountPath: RUNTIME_DIR, readOnly: true }],
    server: {
      ...RUNTIME_SERVER,
      choosesReplyType: REPLYING_STYLES.some((replying) => replying === style),
      defaultConcurrency: language.name === 'python' ? 100 : 1000,
    },
  };
}

function isUsable(check: Checker, runtime: Runtime, handler: string | undefined, isJob: boolean): boolean {
  checkImage(check, 'runtime.image', runtime.image);
  const language = runtime._language();
  if (language.name === 'shell') {
    if (!isJob) check.fail('A shell script cannot serve calls. Use a JobFunction, or a Node or Python `runtime`.');
    if (handler !== undefined) check.fail(`\`handler\` is ${show(handler)}, but a shell script has none. Remove it.`);
    return checkText(check, 'runtime.shell', language.shell);
  }
  const validVersion =
    language.name === 'node'
      ? check.matches('runtime.version', language.version, /^[2-9]\d$/, 'a major version of Node from "20" on')
      : check.matches(
          'runtime.version',
          language.version,
          /^3\.(1[1-9]|[2-9]\d)$/,
          'a version of Python from "3.11" on',
        );
  const expected =
    'the name of a function that the code exports, such as "handler". A folder\'s file is named in Code.fromAsset(folder, { entry })';
  return check.matches('handler', handler ?? 'handler', /^[A-Za-z_$][\w$]*$/, expected) && validVersion;
}

function runtimeSource(scope: Construct, language: 'node' | 'python', style: HandlerStyle | undefined): object {
  const source = (folder: string): object => ({ configMap: { name: podProgramConfigMap(scope, folder) } });
  const runtime = source(PodProgram[language].folder);
  return style === undefined ? runtime : { projected: { sources: [runtime, source(adapterFolder(language, style))] } };
}
