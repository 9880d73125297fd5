import { Cron } from 'cdk8s';
import { Checker, show } from './checker';
import { CronDialect, cronProblem } from '../../../rules/cron';
import { canonicalTimeZone, isTimeZone } from '../../../rules/time-zones';

/** Checks a schedule and gives it back with single spaces. */
export function checkCron(check: Checker, prop: string, schedule: string | Cron, dialect: CronDialect): string {
  const known = check.knownNow(prop, schedule);
  const given = typeof known === 'object' ? known?.expressionString : known;
  if (!check.matches(prop, given, /\S/, 'a cron expression such as "0 2 * * *"')) return '';
  const expression = given.trim().split(/\s+/).join(' ');
  const problem = cronProblem(expression, dialect);
  if (problem !== undefined) check.fail(`\`${prop}\` is ${show(given)}, but ${problem}`);
  return expression;
}

export function checkTimeZone(check: Checker, prop: string, timeZone: string): string {
  if (!isTimeZone(timeZone)) {
    const known = canonicalTimeZone(timeZone) ?? '';
    const example = /^[A-Z]/.test(known) && known !== timeZone ? known : 'Europe/Paris';
    check.fail(`\`${prop}\` is ${show(timeZone)}, but must be an IANA time zone, such as "${example}".`);
  }
  return timeZone;
}
