import { InputError } from '../../core/checks/checker';
import { HandlerStyle } from '../handler-style';
import { LanguageName, LanguageSpec } from '../languages/spec';

/** Where the handler is, unless `entry` and `handler` say. */
export interface Convention {
  /** The files of a folder to try, in order, less their extension. */
  readonly entries: readonly string[];
  /** The first that the entry defines is called. */
  readonly handlers: readonly string[];
  /** The function's `handler`, if it has one. */
  readonly named?: string;
  /** Whether an adapter calls the handler, which then needs the module's other exports too. */
  readonly isAdapted?: boolean;
  /** Python packages that the adapter replaces, which are left out of a requirements file. */
  readonly replaces?: RegExp;
}

const OWN_CONVENTION: Convention = { entries: ['index', 'handler', 'main'], handlers: ['handler'] };

const OPENFAAS = {
  node: { entries: ['handler'], handlers: ['default'] },
  python: { entries: ['handler'], handlers: ['handle'] },
};
const WHOLE_INDEX = { entries: ['index'], handlers: ['default'] };
const NODE_APP = { node: { entries: ['index', 'app', 'server'], handlers: ['default'] } };

const CONVENTIONS: Record<HandlerStyle, Partial<Record<LanguageName, Convention>>> = {
  [HandlerStyle.OPENFAAS]: OPENFAAS,
  [HandlerStyle.OPENFAAS_CLASSIC]: OPENFAAS,
  [HandlerStyle.OPENFAAS_FLASK]: { python: OPENFAAS.python },
  [HandlerStyle.FISSION]: { node: WHOLE_INDEX, python: { entries: ['main'], handlers: ['main'] } },
  [HandlerStyle.KUBELESS]: { node: OWN_CONVENTION, python: OWN_CONVENTION },
  [HandlerStyle.JS_FUNCTION]: { node: WHOLE_INDEX },
  [HandlerStyle.KNATIVE_FUNC]: {
    node: { entries: ['index', 'src/index'], handlers: ['default'] },
    python: {
      entries: ['function/func', 'function/__init__', 'func'],
      handlers: ['new', 'main', 'handle'],
      replaces: /^(parliament[-_]functions|func[-_]python)(?![\w.-])/i,
    },
  },
  [HandlerStyle.LAMBDA]: {
    node: { entries: ['index', 'app', 'lambda'], handlers: ['handler'] },
    python: { entries: ['lambda_function', 'app'], handlers: ['lambda_handler', 'handler'] },
    go: OWN_CONVENTION,
    exec: OWN_CONVENTION,
  },
  [HandlerStyle.FETCH]: NODE_APP,
  [HandlerStyle.NODE_HTTP]: NODE_APP,
  [HandlerStyle.ASGI]: { python: { entries: ['main', 'app', 'asgi'], handlers: ['app', 'application'] } },
  [HandlerStyle.WSGI]: { python: { entries: ['main', 'app', 'wsgi'], handlers: ['app', 'application'] } },
};

export function conventionOf(style: HandlerStyle | undefined, { name }: LanguageSpec, handler?: string): Convention {
  const usual = style === undefined ? OWN_CONVENTION : CONVENTIONS[style][name];
  if (usual === undefined) {
    const [member] = Object.entries(HandlerStyle).find(([, value]) => value === style)!;
    throw new InputError(
      `HandlerStyle.${member} is for ${Object.keys(CONVENTIONS[style!]).join(' and ')} handlers, and this runtime is ${name}. ` +
        'Change `handlerStyle` or `runtime`.',
    );
  }
  return {
    entries: [...new Set([...usual.entries, ...OWN_CONVENTION.entries])],
    handlers: handler === undefined ? usual.handlers : [handler],
    named: handler,
    replaces: usual.replaces,
    isAdapted: style !== undefined,
  };
}
