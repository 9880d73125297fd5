/** Undefined when it depends on something that is not known. */
export type Verdict = boolean | undefined;

export function allOf(verdicts: readonly Verdict[]): Verdict {
  return verdicts.includes(false) ? false : verdicts.includes(undefined) ? undefined : true;
}

export function not(verdict: Verdict): Verdict {
  return verdict === undefined ? undefined : !verdict;
}

export function anyOf(verdicts: readonly Verdict[]): Verdict {
  return not(allOf(verdicts.map(not)));
}
