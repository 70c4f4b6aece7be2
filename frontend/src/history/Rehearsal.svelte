<script lang="ts">
  import { moment } from '../lib/format.ts';
  import { History, type hooks } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { attempt, textOf } from '../lib/problem.ts';

  /** What a rule that is being typed would have done to this week's calls. */
  const { spec, recording }: { spec: hooks.Spec; recording: boolean } = $props();
  const rehearsal = live([], async () => (recording ? attempt(History.Rehearse(spec)) : undefined));
  const rehearsed = $derived(rehearsal.value?.answer);
</script>

<div class="stack tight small" role="status" aria-label="Rehearsal">
  {#if !recording}
    <p class="muted">With the history on (under Logs), you see here what this would have done to your calls.</p>
  {:else if !rehearsed}
    <p class="muted">{textOf(rehearsal.value?.problem)}</p>
  {:else}
    <p>{rehearsed.summary}</p>
    <ul>
      {#each rehearsed.stopped as { call, decision, notes } (call.id)}
        <li class="clip" title={notes.join('; ')}>
          <span class={['badge', decision === 'deny' ? 'bad' : 'warn']}>
            {decision === 'deny' ? 'Deny' : 'Ask'}{notes.length > 0 ? '?' : ''}
          </span>
          <span class="muted">{moment(call.time)}</span>
          {call.tool}
          <code class="muted">{call.arguments}</code>
        </li>
      {/each}
    </ul>
  {/if}
</div>

<style>
  ul {
    max-height: 112px;
    margin: 0;
    padding: 0;
    overflow: auto;
    list-style: none;
  }
  li {
    padding: 2px 0;
  }
</style>
