export interface Step<State> {
  readonly next: State;
}

interface Frame<S> {
  readonly id: string;
  readonly steps: readonly S[];
  taken: number;
}

/** Depth-first search that yields one cycle for each step back onto its own path. It keeps its own stack, as chains can be long. */
export function* findCycles<State, S extends Step<State>>(
  starts: readonly State[],
  identify: (state: State) => string,
  stepsFrom: (state: State) => readonly S[],
): Generator<S[]> {
  const visited = new Set<string>();
  const depthOnPath = new Map<string, number>();
  const path: Array<Frame<S>> = [];

  const enter = (state: State): void => {
    const id = identify(state);
    if (visited.has(id)) return;
    visited.add(id);
    depthOnPath.set(id, path.length);
    path.push({ id, steps: stepsFrom(state), taken: 0 });
  };

  for (const start of starts) {
    enter(start);
    while (path.length > 0) {
      const frame = path[path.length - 1];
      if (frame.taken === frame.steps.length) {
        depthOnPath.delete(frame.id);
        path.pop();
        continue;
      }
      const { next } = frame.steps[frame.taken++];
      const depth = depthOnPath.get(identify(next));
      if (depth === undefined) {
        enter(next);
      } else {
        yield path.slice(depth).map(({ steps, taken }) => steps[taken - 1]);
      }
    }
  }
}
