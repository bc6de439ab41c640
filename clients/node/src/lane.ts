import { AsyncResource } from "node:async_hooks";
import { anonymously } from "./context";

/** It must not throw or reject. */
type Step = () => Promise<void> | undefined;

/** Keeps a connection's statements in order while one of them waits for the gateway. It holds what the driver would. */
export class Lane {
  readonly #waiting: Step[] = [];
  #busy = false;

  /** Runs `step` at once if no earlier one is unfinished. */
  add(step: Step): void {
    // The application's own async context, such as a trace, stays with its statement.
    if (this.#busy) this.#waiting.push(AsyncResource.bind(() => anonymously(step)));
    else this.#run(step);
  }

  #run(first: Step | undefined): void {
    this.#busy = true;
    for (let step = first; step; step = this.#waiting.shift()) {
      const unfinished = anonymously(step);
      if (!unfinished) continue;
      const resume = (): void => {
        this.#run(this.#waiting.shift());
      };
      void anonymously(() => unfinished.then(resume));
      return;
    }
    this.#busy = false;
  }
}
