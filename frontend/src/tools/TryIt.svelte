<script lang="ts">
  import { tick, untrack } from 'svelte';
  import { failure } from '../lib/feedback.svelte.ts';
  import { App, Tools } from '../lib/go.ts';
  import { invalid } from '../lib/problem.ts';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import Section from '../ui/Section.svelte';
  import Segments from '../ui/Segments.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import Result from './Result.svelte';
  import { argumentsOf, faultIn, fromJSON, toJSON } from './schema.ts';
  import { tryOf } from './tries.svelte.ts';

  const { id, schema, version, userDir }: { id: string; schema: string; version: string; userDir: string } = $props();
  const all = argumentsOf(untrack(() => schema));
  const attempt = untrack(() => tryOf(id));
  const typed = $derived(all.map(({ name }) => attempt.typed.get(name) ?? ''));
  let faults = $state<string[]>([]);
  const mode = $derived(attempt.mode);
  let form = $state<HTMLFormElement>();

  async function run(event: Event) {
    event.preventDefault();
    faults = mode === 'form' ? all.map((argument, i) => faultIn(argument, typed[i] ?? '')) : [];
    if (faults.some(Boolean)) return;
    const { select, folder } = attempt;
    const args = mode === 'form' ? toJSON(all, typed) : attempt.json;
    attempt.version = version;
    await attempt.start((job) => Tools.Run(job, { tool: id, args, select, folder }));
    await tick();
    form?.lastElementChild?.scrollIntoView({ block: 'nearest' });
  }

  // Enter alone starts a new line of a text.
  const onkeydown = (event: KeyboardEvent) => event.key === 'Enter' && (event.ctrlKey || event.metaKey) && run(event);
  const setter = (name: string) => (value: string) => {
    attempt.typed = new Map([...attempt.typed, [name, value]]);
  };

  /** Carries the arguments over. Those that the form cannot hold stay as JSON. */
  function setMode(next: typeof mode) {
    if (next === mode) return;
    void attempt.run(async () => {
      if (next === 'json') attempt.json = toJSON(all, typed);
      else
        attempt.typed = new Map(
          (await Tools.Arguments(attempt.json)).map(({ name, value }) => [name, forForm(name, value)]),
        );
      attempt.mode = next;
    });
  }

  function forForm(name: string, json: string) {
    const text = fromJSON(
      all.find((argument) => argument.name === name),
      json,
    );
    if (text === undefined) throw invalid('args', `The form cannot hold ${name} as it is here, so it stays as JSON.`);
    return text;
  }

  async function pickFolder() {
    attempt.folder = (await App.PickFolder()) || attempt.folder;
  }
</script>

<Section title="Try it" about="The call passes your hooks, like any other.">
  {#snippet actions()}<Segments
      label="Arguments as"
      bind:value={() => mode, setMode}
      options={[
        ['form', 'Form'],
        ['json', 'JSON'],
      ]}
    />{/snippet}
  <form class="card" onsubmit={run} bind:this={form}>
    <div class="stack" role="presentation" {onkeydown}>
      {#if mode === 'json'}
        <TextField label="Arguments" mono rows={6} bind:value={attempt.json} />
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
      <span class="muted small">Runs in</span>
      <input
        class="mono grow"
        aria-label="Folder"
        placeholder={userDir}
        spellcheck="false"
        bind:value={attempt.folder}
      />
      <button type="button" onclick={() => pickFolder().catch(failure)}>Choose…</button>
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
    {#if attempt.report && attempt.version === version}<Result outcome={attempt.report} />{/if}
  </form>
  <ProblemNotice problem={attempt.problem} />
</Section>
