<script lang="ts">
  import { failure, toast } from '../lib/feedback.svelte.ts';
  import { History } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { attempt } from '../lib/problem.ts';
  import Section from '../ui/Section.svelte';

  // An approval reaches the history a moment after it is given.
  const settlingMs = 1000;
  let settled = $state(0);
  let settling: ReturnType<typeof setTimeout> | undefined;
  live(['approvals'], () => {
    clearTimeout(settling);
    settling = setTimeout(() => settled++, settlingMs);
    return Promise.resolve();
  });

  // A history that cannot be read says so under Logs.
  const offers = live(['home'], () => {
    void settled;
    return attempt(History.Suggestions());
  });
  const apply = (id: string) => History.Apply(id).then((rule) => toast(`Changed ${rule}`), failure);
</script>

{#if offers.value?.answer?.length}
  <Section title="Fewer questions" about="From the calls that you keep approving. Nothing changes until you say so.">
    <div class="card">
      {#each offers.value.answer as { id, summary, lets } (id)}
        <div class="row">
          <div class="grow">
            <p class="wrap">{summary}</p>
            <p class="muted small wrap">It would let through: <code>{lets}</code></p>
          </div>
          <button onclick={() => apply(id)}>Change the rule</button>
        </div>
      {/each}
    </div>
  </Section>
{/if}
