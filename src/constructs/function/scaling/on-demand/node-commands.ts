/** For a proxy that carries traffic. The default young generation grows to many times what that needs. */
export const BUSY_NODE = ['node', '--max-semi-space-size=2'];

/** For one that mostly waits. The optimizing compilers would add 10 MiB at its first burst. */
export const IDLE_NODE = ['node', '--optimize-for-size', '--no-opt', '--no-maglev'];
