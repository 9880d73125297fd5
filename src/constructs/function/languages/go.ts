import { startChild } from './child';
import { startBootstrap } from './lambda';
import { Language } from './language';
import { startServer } from './server';
import { JOB_STYLE } from '../../../contract/child';
import { GO_PROGRAM } from '../../../contract/go-build';
import { CODE_DIR } from '../../../contract/pod-layout';
import { HandlerStyle } from '../handler-style';
import { PackagingTarget } from '../packaging/code-package';
import { GoOptions, packageGoAsset, packageInlineGo } from '../packaging/go/asset';

const IDENTIFIER = /^[A-Za-z_]\w*$/;

export function go(): Language {
  return {
    check: (check, { handler = 'Handler' }) =>
      check.matches('handler', handler, IDENTIFIER, 'a name that the Go package declares, such as "Handler"'),

    packageInline: (text, target) => packageInlineGo(text, optionsOf(target)),

    packageAsset: (path, options, target) => packageGoAsset(path, options, optionsOf(target)),

    start(context) {
      const child = { command: [`${CODE_DIR}/${GO_PROGRAM}`], needsRoots: true };
      if (context.isJob) return startChild(context, { ...child, style: JOB_STYLE });
      return context.style === HandlerStyle.LAMBDA ? startBootstrap(context, child) : startServer(context, child);
    },
  };
}

function optionsOf({ convention, platforms, isJob }: PackagingTarget): GoOptions {
  const forJob = isJob ? 'A job runs one to its end. Write it, or use a Function.' : undefined;
  const mustBeProgram = convention.isAdapted ? 'Write one that calls lambda.Start.' : forJob;
  return { handler: convention.named, mustBeProgram, platforms };
}
