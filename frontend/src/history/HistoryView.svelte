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
  import CallList from '../logs/CallList.svelte';
  import { outcomeOptions } from '../logs/outcomes.ts';
  import Empty from '../ui/Empty.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import Filter from '../ui/Filter.svelte';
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

  const periods = { '1h': 'Last hour', '1d': 'Last day', '7d': 'Last week' };
  const stored = outcomeOptions.filter(([outcome]) => outcome !== 'needs-input');
</script>

<CallList
  filterable={filtered || !!rows?.length}
  showOlder={rows && rows.length > limit ? () => (limit += 4 * pageSize) : undefined}
>
  {#snippet filters()}
    {#if faults.length === 0}<ProblemNotice problem={found.value?.problem} />{/if}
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
      <Filter label="Time" any="Any time" options={Object.entries(periods)} bind:value={filter.since} />
      <Filter label="Outcome" any="Any outcome" options={stored} bind:value={filter.outcome} />
    </div>
  {/snippet}
  {#if rows?.length}
    <Calls label="Calls" rows={rows.slice(0, limit)} />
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
  {#snippet footer()}
    <span class="grow clip">Results and secrets are not kept.</span>
    <button class="link" onclick={() => clearHistory().catch(failure)}>Clear…</button>
    Record calls <Switch on={enabled} label="History" set={History.Enable} />
  {/snippet}
</CallList>
