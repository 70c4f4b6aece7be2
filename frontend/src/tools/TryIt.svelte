<script module lang="ts">
  import type { desktop } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';

  /** What was typed for one tool, and what came of it. */
  class Try extends Job<desktop.Outcome> {
    typed = $state.raw(new Map<string, string>());
    select = $state('');
    /** The arguments of a past call, until the form is used. */
    past = $state<string>();
  }

  // They are kept here so that a run goes on, and can be cancelled, after a look at another tab.
  const tries: Record<string, Try> = Object.create(null);
  const tryOf = (id: string) => (tries[id] ??= new Try(`try ${id}`));

  /** Has a tool's "Try it" open with these arguments. It runs nothing. */
  export function prepareTry(id: string, argumentsJSON: string) {
    tryOf(id).past = argumentsJSON;
  }
</script>

<script lang="ts">
  import { tick, untrack } from 'svelte';
  import { Tools } from '../lib/go.ts';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import Segments from '../ui/Segments.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import Result from './Result.svelte';
  import { argumentsOf, faultIn, toJSON } from './schema.ts';

  const { id, schema }: { id: string; schema: string } = $props();
  const all = argumentsOf(untrack(() => schema));
  const attempt = untrack(() => tryOf(id));
  const typed = $derived(all.map(({ name }) => attempt.typed.get(name) ?? ''));
  let faults = $state<string[]>([]);
  let mode = $state<'form' | 'json'>(attempt.past ? 'json' : 'form');
  let json = $derived(attempt.past ?? toJSON(all, typed));
  let form = $state<HTMLFormElement>();

  async function run(event: Event) {
    event.preventDefault();
    faults = mode === 'form' ? all.map((argument, i) => faultIn(argument, typed[i] ?? '')) : [];
    if (faults.some(Boolean)) return;
    await attempt.start((job) =>
      Tools.Run(job, id, mode === 'form' ? toJSON(all, typed) : json, attempt.select.trim()),
    );
    await tick();
    form?.lastElementChild?.scrollIntoView({ block: 'nearest' });
  }

  // Enter alone starts a new line of a text.
  const onkeydown = (event: KeyboardEvent) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run(event);
  const setter = (name: string) => (value: string) => {
    attempt.typed = new Map([...attempt.typed, [name, value]]);
    attempt.past = undefined;
  };
</script>

<Section title="Try it" about="The call passes your hooks, like any other.">
  {#snippet actions()}<Segments
      label="Arguments as"
      bind:value={mode}
      options={[
        ['form', 'Form'],
        ['json', 'JSON'],
      ]}
    />{/snippet}
  <form class="card" onsubmit={run} bind:this={form}>
    <div class="stack" role="presentation" {onkeydown}>
      {#if mode === 'json'}
        <TextField label="Arguments" mono rows={6} bind:value={json} />
      {:else}
        {#each all as argument, i (argument.name)}
          {const field = $derived({
            label: argument.name + (argument.required ? '' : ' (optional)'),
            hint: argument.description.slice(0, 240),
            error: faults[i],
          })}
          {#if argument.kind === 'choice'}
            <SelectField
              {...field}
              options={[['', 'Not set'], ...argument.choices]}
              bind:value={() => typed[i] ?? '', setter(argument.name)}
            />
          {:else}
            <TextField
              {...field}
              mono={argument.kind === 'json'}
              rows={{ json: 2, text: 1, number: undefined }[argument.kind]}
              placeholder={argument.example}
              bind:value={() => typed[i] ?? '', setter(argument.name)}
            />
          {/if}
        {:else}
          <p class="muted">It names no arguments.</p>
        {/each}
      {/if}
    </div>
    <div class="row">
      <input
        class="mono grow"
        aria-label="Select"
        title="Returns only this part of a JSON result"
        placeholder="select, like items.#.name"
        spellcheck="false"
        bind:value={attempt.select}
      />
      {#if attempt.busy}<button type="button" onclick={attempt.stop}>Cancel</button>{/if}
      <!-- A disabled button would drop the focus. -->
      <button class="primary" aria-disabled={attempt.busy}>{attempt.busy ? 'Running…' : 'Run'}</button>
    </div>
    {#if attempt.report}<Result outcome={attempt.report} />{/if}
  </form>
  <Notice text={attempt.error} />
</Section>
