<script lang="ts">
  import { untrack } from 'svelte';
  import { Task } from '../lib/feedback.svelte.ts';
  import { duration } from '../lib/format.ts';
  import { Tools, type desktop } from '../lib/go.ts';
  import CopyButton from '../ui/CopyButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import Segments from '../ui/Segments.svelte';
  import SelectField from '../ui/SelectField.svelte';
  import TextField from '../ui/TextField.svelte';
  import { argumentsOf, faultIn, toJSON } from './schema.ts';

  const { id, schema }: { id: string; schema: string } = $props();
  const all = argumentsOf(untrack(() => schema));
  const typed = $state(all.map(() => ''));
  let faults = $state<string[]>([]);
  let mode = $state<'form' | 'json'>('form');
  let json = $derived(toJSON(all, typed));
  let select = $state('');
  let outcome = $state.raw<desktop.Outcome>();
  let whole = $state(false);
  const running = new Task();

  async function run(event: SubmitEvent) {
    event.preventDefault();
    faults = mode === 'form' ? all.map((argument, i) => faultIn(argument, typed[i] ?? '')) : [];
    if (faults.some(Boolean)) return;
    outcome = undefined;
    await running.run(async () => (outcome = await Tools.Run(id, mode === 'form' ? toJSON(all, typed) : json, select.trim())));
  }
</script>

<Section title="Try it" about="The call passes your hooks, like any other.">
  {#snippet actions()}<Segments label="Arguments as" bind:value={mode} options={[['form', 'Form'], ['json', 'JSON']]} />{/snippet}
  <form class="card" onsubmit={run}>
    <div class="stack">
      {#if mode === 'json'}
        <TextField label="Arguments" mono rows={6} bind:value={json} />
      {:else}
        {#each all as argument, i (argument.name)}
          {const field = $derived({ label: argument.name + (argument.required ? '' : ' (optional)'), hint: argument.description.slice(0, 240), error: faults[i] })}
          {#if argument.kind === 'choice'}
            <SelectField {...field} options={[['', 'Not set'], ...argument.choices]} bind:value={() => typed[i] ?? '', (value) => (typed[i] = value)} />
          {:else}
            <TextField {...field} mono={argument.kind === 'json'} rows={argument.kind === 'json' ? 2 : undefined} placeholder={argument.example} bind:value={typed[i]} />
          {/if}
        {:else}
          <p class="muted">It names no arguments.</p>
        {/each}
      {/if}
    </div>
    <div class="row">
      <input class="mono grow" aria-label="Select" title="Returns only this part of a JSON result" placeholder="select, like items.#.name" spellcheck="false" bind:value={select} />
      {#if running.busy}<button type="button" onclick={Tools.Cancel}>Cancel</button>{/if}
      <button class="primary" disabled={running.busy}>{running.busy ? 'Running…' : 'Run'}</button>
    </div>
    {#if outcome}
      {const text = $derived(whole ? outcome.raw : outcome.text)}
      <div class="stack tight" role="status" aria-label="Result">
        <div class="row">
          <span class={['badge', outcome.failed ? 'bad' : 'good']}>{outcome.blocked ? 'Denied' : outcome.failed ? 'Failed' : 'Done'}</span>
          <span class="grow muted small">{duration(outcome.durationMs)}</span>
          <button type="button" class="link small" onclick={() => (whole = !whole)}>{whole ? 'Show the text' : 'Show the whole result'}</button>
          <CopyButton {text} what="the result" />
        </div>
        <pre class="scrolls">{text}</pre>
      </div>
    {/if}
  </form>
  <Notice text={running.error} />
</Section>
