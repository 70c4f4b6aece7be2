import { Task } from './feedback.svelte.ts';
import { App } from './go.ts';

/** Slow work that Go can stop. One that is made in a module keeps its state and its report across tabs. */
export class Job<T> extends Task {
  /** Go knows it by this. */
  readonly name: string;
  report = $state.raw<T>();

  constructor(name: string) {
    super();
    this.name = name;
  }

  start(work: (name: string) => Promise<T>) {
    return this.run(async () => {
      this.report = undefined;
      this.report = await work(this.name);
    });
  }

  stop = () => App.Stop(this.name);
}
