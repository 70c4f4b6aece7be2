<script module lang="ts">
  // It is kept here so that it survives a look at another tab.
  const filter = $state({ text: '', tool: '', client: '', outcome: '', since: '' });
</script>

<script lang="ts">
  import { clearHistory } from '../lib/actions.ts';
  import { failure } from '../lib/feedback.svelte.ts';
  import { History } from '../lib/go.ts';
  import { findingsOf } from '../lib/health.svelte.ts';
  import { live, whileVisible } from '../lib/live.svelte.ts';
  import { attempt } from '../lib/problem.ts';
  import { outcomes } from '../logs/outcomes.ts';
  import Empty from '../ui/Empty.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import Search from '../ui/Search.svelte';
  import Switch from '../ui/Switch.svelte';
  import Calls from './Calls.svelte';
  import Overview from './Overview.svelte';

  const { enabled }: { enabled: boolean } = $props();
  const pageSize = 50;
  let limit = $state(pageSize);
  const filtered = $derived(Object.values(filter).some(Boolean));
  const found = live(['home'], () => attempt(History.Find({ ...filter, limit: limit + 1 })));
  const rows = $derived(found.value?.answer);
  const faults = $derived(findingsOf('history'));
  // Gateways write their calls a moment after they have told of them.
  whileVisible(1000, found.refresh);

  const periods = { '': 'Any time', '1h': 'Last hour', '1d': 'Last day', '7d': 'Last week' };
  const stored = Object.entries(outcomes).filter(([outcome]) => outcome !== 'needs-input');
</script>

<div class="stack top">
  {#if faults.length === 0}<ProblemNotice problem={found.value?.problem} />{/if}
  {#if filtered || rows?.length}
    <Overview since={filter.since} />
    <div class="row wraps">
      <Search label="Search the history" bind:value={filter.text} />
      <input
        class="short"
        aria-label="Tool"
        placeholder="Tool"
        title="A name, a pattern like files_*, or an upstream"
        spellcheck="false"
        bind:value={filter.tool}
      />
      <input class="short" aria-label="Client" placeholder="Client" spellcheck="false" bind:value={filter.client} />
      <select class="fit" aria-label="Time" bind:value={filter.since}>
        {#each Object.entries(periods) as [since, label] (since)}<option value={since}>{label}</option>{/each}
      </select>
      <select class="fit" aria-label="Outcome" bind:value={filter.outcome}>
        <option value="">Any outcome</option>
        {#each stored as [outcome, [label]] (outcome)}<option value={outcome}>{label}</option>{/each}
      </select>
    </div>
  {/if}
</div>
<div class="calls">
  {#if rows?.length}
    <Calls label="Calls" rows={rows.slice(0, limit)} />
    {#if rows.length > limit}<button class="more" onclick={() => (limit += 4 * pageSize)}>Show older</button>{/if}
  {:else if rows && filtered}
    <Empty
      icon="search"
      title="Nothing matches"
      text="Words are matched whole. End one with * to find those that start so."
    />
  {:else if rows}
    <Empty
      icon="logs"
      title={enabled ? 'Nothing is recorded yet' : 'The history is off'}
      text="It keeps each call with its arguments, on this computer, so that you can search them and try a rule on them first."
    >
      {#if !enabled}<button class="primary" onclick={() => History.Enable(true).catch(failure)}>
          Start recording
        </button>{/if}
    </Empty>
  {/if}
</div>
<footer class="row muted small">
  <span class="grow clip">Results and secrets are not kept.</span>
  <button class="link" onclick={() => clearHistory().catch(failure)}>Clear…</button>
  Record calls <Switch on={enabled} label="History" set={History.Enable} />
</footer>

<style>
  .top {
    padding: 16px var(--gutter) 6px;
  }
  .short {
    flex: 0 1 120px;
    min-width: 0;
  }
  .calls {
    display: flex;
    flex: 1;
    flex-direction: column;
    padding: 0 var(--gutter);
    overflow: auto;
  }
  .more {
    margin: 14px auto;
  }
  footer {
    min-height: 36px;
    padding: 8px var(--gutter);
    border-top: 1px solid var(--line);
  }
</style>
