import type { Gateway, Link } from "./gateway";

let unscopedCommits = 0;

/** A commit outside every scope may be that of a request whose context was lost, so it counts for all of them. */
export function noteCommit(scope: Scope | undefined): void {
  if (scope) scope.outermost.commits++;
  else unscopedCommits++;
}

/** One web request or job. It shares a position between its calls, and owns the connections that it checks out. */
export class Scope {
  readonly outermost: Scope;
  commits = 0;
  #ended = false;
  readonly #positions = new Map<Gateway, { readonly commits: number; readonly position: Promise<string> }>();

  constructor(outer: Scope | undefined) {
    this.outermost = outer?.outermost ?? this;
  }

  /** Work that outlives the request, such as a timer, must not keep its position for ever. */
  end(): void {
    this.#ended = true;
  }

  /** A position that covers the request's start and its commits, or undefined once it has ended. */
  position(gateway: Gateway, link: Link): Promise<string> | undefined {
    if (this.#ended) return undefined;
    const commits = this.outermost.commits + unscopedCommits;
    const known = this.#positions.get(gateway);
    if (known?.commits === commits) return known.position;
    const position = link.position();
    this.#positions.set(gateway, { commits, position });
    position.catch(() => this.#positions.delete(gateway));
    return position;
  }
}
