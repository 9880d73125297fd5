/** A fault that no waiting mends. It ends the process, so that `status` and `apply` show its message. */
export class SetupError extends Error {}
