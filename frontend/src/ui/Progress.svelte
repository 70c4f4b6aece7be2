<script lang="ts">
  import { App } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';

  /** The steps of a job that runs them side by side. */
  const { job }: { job: string } = $props();
  const steps = live(['progress'], () => App.Progress(job));
  const states: Record<string, [label: string, tone: string]> = {
    running: ['Starting…', 'warn'],
    done: ['Answers', 'good'],
    failed: ['Does not answer', 'bad'],
    skipped: ['Skipped', ''],
  };
</script>

{#if steps.value?.length}
  <ul class="card" aria-label="Progress">
    {#each steps.value as { name, state } (name)}
      {const [label, tone] = $derived(states[state] ?? ['Waiting', ''])}
      <li class="row" aria-label={name}>
        <span class={['dot', tone]}></span>
        <strong class="grow wrap">{name}</strong>
        <span class="muted small">{label}</span>
        {#if state === 'running'}
          <button type="button" class="link small" aria-label="Skip {name}" onclick={() => App.Skip(job, name)}>
            Skip
          </button>
        {/if}
      </li>
    {/each}
  </ul>
{/if}
