const FRAME = /^\s+at (?:.* \()?(.+?:\d+):\d+\)?(?: \{)?$|^\s+at .*\((?:<anonymous>|index \d+)\)(?: \{)?$/;
const VALIDATION = 'Validation failed with the following errors:';

/** jsii prints an error of the constructs twice, the first time as the cause of a Python one. */
const JSII_CAUSE = /^jsii\.errors\.JavaScriptError:.*?^The above exception was the direct cause[^\n]*\s*/ms;
const PYTHON_VALIDATION = new RegExp(`^Traceback .*\\n(?: .*\\n)*RuntimeError: Error: (?=${VALIDATION})`, 'm');
const PYTHON_LIBRARY_FRAME = /^ {2}File "[^"\n]*[\\/](?:site|dist)-packages[\\/].*\n(?: {4}.*\n)*/gm;

/** What a crashed app printed, less what only helps to debug a library. */
export function withoutStackTraces(output: string): string {
  return withoutNodeFrames(withoutPythonFrames(output.replaceAll('\r\n', '\n')));
}

function withoutPythonFrames(output: string): string {
  return output.replace(JSII_CAUSE, '').replace(PYTHON_VALIDATION, '').replace(PYTHON_LIBRARY_FRAME, '');
}

/** The user's own innermost frame stays. */
function withoutNodeFrames(output: string): string {
  const isValidation = output.includes(VALIDATION);
  let located = isValidation;
  const lines = output
    // Node quotes the line that threw, above a caret.
    .replace(/^(.+:\d+)\n.*\n\s*\^+\n/gm, (quote, place: string) => (isValidation || isLibrary(place) ? '' : quote))
    .split('\n')
    .filter((line) => {
      const frame = FRAME.exec(line);
      if (!frame) return !/^Node\.js v\d+/.test(line);
      if (located || !frame[1] || isLibrary(frame[1])) return false;
      located = true;
      return true;
    });
  return (
    lines
      .join('\n')
      // Node puts brackets around an error that has no stack.
      .replace(/^\[(Error: .*)\]$/ms, '$1')
      .replace(`Error: ${VALIDATION}`, VALIDATION)
      .replace(/\n{3,}/g, '\n\n')
      .trim()
  );
}

function isLibrary(place: string): boolean {
  return place.includes('node_modules') || place.startsWith('node:');
}
