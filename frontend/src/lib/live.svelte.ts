import { failure } from './feedback.svelte.ts';
import { EventsOn } from './go.ts';

const news = $state({ home: 0, clients: 0, calls: 0, approvals: 0, progress: 0 });
type Topic = keyof typeof news;

for (const topic of Object.keys(news) as Topic[]) {
  // A busy gateway must cost a hidden window nothing.
  EventsOn(topic, () => (topic === 'calls' && document.hidden) || news[topic]++);
}
document.addEventListener('visibilitychange', () => news.calls++);
// Scripts and the clients' own files are not watched, and are edited in other windows.
addEventListener('focus', () => news.home++);

/**
 * Keeps the answer of `ask` current: it is asked again when one of the topics has news, or when any state that it
 * reads has changed. One request is under way at a time, so answers keep their order and a burst costs two.
 */
export function live<T>(topics: Topic[], ask: () => Promise<T>) {
  let value = $state.raw<T>();
  let again = $state(0);
  let asking = false;
  let missed = false;
  $effect(() => {
    void [again, ...topics.map((topic) => news[topic])];
    missed = asking;
    if (asking) return;
    asking = true;
    ask()
      .then((answer) => (value = answer), failure)
      .finally(() => {
        asking = false;
        if (missed) again++;
      });
  });
  return {
    get value() {
      return value;
    },
    refresh: () => again++,
  };
}

/** Calls `tick` at an interval while the window can be seen. */
export function whileVisible(intervalMs: number, tick: () => void) {
  $effect(() => {
    const timer = setInterval(() => document.hidden || tick(), intervalMs);
    return () => clearInterval(timer);
  });
}
