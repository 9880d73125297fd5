import { checkFinished } from '../../server/mistaken-result';
import { pathBehindGateway } from '../../server/router';
import { openCodeFolder } from '../code-folder';
import { findHandler, loadEntry } from '../load';
import { parseBody } from './shared/express-body';
import { ExpressRequest } from './shared/express-request';
import { ExpressResponse, type HeaderMap } from './shared/express-response';
import { parseNestedFields } from './shared/nested-fields';
import { templateFolder } from './shared/openfaas-layout';
import { isPlainData, logFailure, type PlatformCall, toAdapter } from './shared/platform';
import type { Adapt, AdaptedAnswer } from '../../server/adapter';

type Callback = (error?: unknown, value?: unknown) => void;
type OpenFaasHandler = (event: object, context: OpenFaasContext, callback: Callback) => unknown;

class OpenFaasContext {
  public statusCode = 200;
  public headerValues: HeaderMap = {};

  constructor(public readonly cb: Callback) {}

  public status(code?: number): this | number {
    return code ? Object.assign(this, { statusCode: code }) : this.statusCode;
  }

  public headers(values?: HeaderMap): this | HeaderMap {
    return values ? Object.assign(this, { headerValues: values }) : this.headerValues;
  }

  public succeed(value?: unknown): void {
    this.cb(undefined, value);
  }

  public fail(error?: unknown): void {
    if (Number(this.statusCode) === 200) this.statusCode = 500;
    this.cb(error);
  }
}

export const adapt: Adapt = async (config) => {
  const folder = await openCodeFolder();
  const handler = findHandler<OpenFaasHandler>(await loadEntry(config, folder, templateFolder(folder)), config);
  return toAdapter(config, (call) => invoke(handler, call));
};

function invoke(handler: OpenFaasHandler, call: PlatformCall): Promise<AdaptedAnswer> {
  call.headers['content-type'] ||= 'text/plain';
  const request = new ExpressRequest(call);
  const { method, headers, query, hasBody } = request;
  const isRaw = process.env.RAW_BODY === 'true';
  const body = !hasBody ? {} : isRaw ? call.body : parseBody(request, call.body, parseNestedFields);
  const response = new ExpressResponse();

  const sendError = (error: unknown): void => {
    // OpenFaaS sends a rejection with the status so far, most often 200, which every caller takes for success.
    response.status(context.statusCode < 300 ? 500 : context.statusCode).send(String(error));
  };
  const callback: Callback = (error, value) => {
    if (error) logFailure(call, { error });
    if (response.headersSent) return;
    if (error) return sendError(error);
    checkFinished(value);
    response.set(context.headerValues).status(context.statusCode);
    response.send(isPlainData(value) ? JSON.stringify(value) : value);
  };
  const context = new OpenFaasContext(callback);

  const work = (): unknown => {
    try {
      const result = handler({ body, headers, method, query, path: pathBehindGateway(call.path) }, context, callback);
      return Promise.resolve(result).then((value) => callback(undefined, value));
    } catch (error) {
      // Express answers a throw that is not a rejection.
      context.statusCode = 500;
      throw error;
    }
  };
  return response.answerBy(call, work, sendError);
}
