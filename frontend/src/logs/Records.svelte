<script module lang="ts">
  // It is kept here so that it survives a look at another tab.
  const filter = $state({ text: '', outcome: '', kind: '', client: '', ofClient: '' });
</script>

<script lang="ts">
  import { failure, toast } from '../lib/feedback.svelte.ts';
  import { duration, moment } from '../lib/format.ts';
  import { App, Logs, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Empty from '../ui/Empty.svelte';
  import Filter from '../ui/Filter.svelte';
  import Search from '../ui/Search.svelte';
  import Switch from '../ui/Switch.svelte';
  import CallList from './CallList.svelte';
  import Chart from './Chart.svelte';
  import { outcomeOptions, outcomes } from './outcomes.ts';

  const { status, audit }: { status: desktop.Status; audit: boolean } = $props();
  const pageSize = 50;
  let limit = $state(pageSize);
  const query = $derived({
    ...filter,
    text: filter.text.trim(),
    client: filter.client.trim(),
    kind: audit ? filter.kind : '',
    audit,
    limit,
  });
  const filtered = $derived(!!(query.text || query.outcome || query.kind || query.client || query.ofClient));

  // A quick search answers each keystroke. If it ran out of time, the whole log is searched once the typing rests.
  const quick = live(['calls', 'home'], () => Logs.Find(query, false));
  let thorough = $state.raw<{ query: object; page: desktop.LogPage }>();
  const page = $derived(quick.value?.partial && thorough?.query === query ? thorough.page : quick.value);
  $effect(() => {
    if (!quick.value?.partial) return;
    const asked = query;
    const resting = setTimeout(
      () => Logs.Find(asked, true).then((page) => page.partial || (thorough = { query: asked, page }), failure),
      250,
    );
    return () => clearTimeout(resting);
  });

  // The totals cover the whole log, so they may come after the list. They are shown only for their own filter.
  const picks = $derived(JSON.stringify({ ...query, limit: 0 }));
  const totals = live(['calls', 'home'], async () => ({ picks, chart: await Logs.Totals(JSON.parse(picks)) }));
  const chart = $derived(totals.value?.chart);
  const counting = $derived(totals.value?.picks !== picks);

  const kinds = { tool: 'Calls', config: 'Changes', mcp: 'Upstreams', client: 'Clients', hook: 'Hooks', auth: 'Auth' };
  const owners = { only: 'Clients’ own', none: 'All others' };

  const exportAll = () => Logs.Export(query).then((path) => path && toast(`Exported to ${path}`), failure);
</script>

{#snippet exporting()}
  {#if page?.records.length}<button class="link" onclick={exportAll}>Export…</button>{/if}
{/snippet}

<CallList
  filterable={filtered || !!page?.records.length}
  showOlder={page?.more ? () => (limit += 4 * pageSize) : undefined}
>
  {#snippet filters()}
    {#if chart && chart.total.calls > 0}<div class={{ counting }} aria-busy={counting}><Chart {chart} /></div>{/if}
    <div class="row wraps">
      <Search label="Filter the log" bind:value={filter.text} />
      <input class="short" aria-label="Client" placeholder="Client" spellcheck="false" bind:value={filter.client} />
      {#if audit}
        <Filter label="Kind" any="All kinds" options={Object.entries(kinds)} bind:value={filter.kind} />
      {/if}
      <Filter label="Whose tools" any="All tools" options={Object.entries(owners)} bind:value={filter.ofClient} />
      <Filter label="Outcome" any="Any outcome" options={outcomeOptions} bind:value={filter.outcome} />
    </div>
  {/snippet}
  {#if page?.records.length}
    <table aria-label="Records">
      <thead>
        <tr>
          <th class="time">Time</th><th class="who">Client</th><th>{audit ? 'What' : 'Tool'}</th><th class="outcome">
            Outcome
          </th><th class="took">Took</th>
        </tr>
      </thead>
      <tbody>
        {#each page.records as record, i (i)}
          {const outcome = $derived(outcomes[record.outcome])}
          <tr>
            <td class="muted clip">{record.time ? moment(record.time) : ''}</td>
            <td class="clip">
              {record.client}
              {#if record.holder}<p class="muted small clip">{record.holder}</p>{/if}
            </td>
            <td class="wrap">
              {#if record.kind !== 'tool'}<span class="badge">{record.kind}</span>{/if}
              {record.subject}
              {#if record.detail}<p class="muted small">{record.detail}</p>{/if}
            </td>
            <td>
              {#if outcome}<span class={['badge', outcome[1]]}>{outcome[0]}</span>{/if}
            </td>
            <td class="muted took">{record.durationMs ? duration(record.durationMs) : ''}</td>
          </tr>
        {/each}
      </tbody>
    </table>
  {:else if page && !page.partial}
    {#if filtered}
      <Empty icon="search" title="Nothing matches" text="Filter by a client, a tool, a hook or a word of a reason." />
    {:else if !audit}
      <Empty icon="logs" title="No calls yet" text="Calls from every client show here as they happen.">
        <button onclick={() => (place.tab = 'tools')}>Try a tool</button>
      </Empty>
    {:else}
      <Empty
        icon="logs"
        title={status.auditLog ? 'Nothing is recorded yet' : 'The audit log is off'}
        text="It keeps calls, decisions and changes in a file, also while this app is closed."
      >
        {#if !status.auditLog}<button class="primary" onclick={() => App.SetAuditLog(true).catch(failure)}>
            Start recording
          </button>{/if}
      </Empty>
    {/if}
  {/if}
  {#if page?.partial}<p class="muted more" role="status">Searching older records…</p>{/if}
  {#snippet footer()}
    {#if audit}
      <span class="grow clip" title={page?.path}>{page?.path}</span>
      {@render exporting()}
      Record to this file <Switch on={status.auditLog} label="Audit log" set={App.SetAuditLog} />
    {:else}
      <span class="grow clip">Kept in memory only, until the app quits.</span>
      {@render exporting()}
      {#if page?.records.length}<button class="link" onclick={Logs.Clear}>Clear</button>{/if}
    {/if}
  {/snippet}
</CallList>

<style>
  .counting {
    visibility: hidden;
  }
  table {
    width: 100%;
    border-spacing: 0;
    table-layout: fixed;
    font-variant-numeric: tabular-nums;
  }
  th {
    position: sticky;
    top: 0;
    background: var(--page);
    color: var(--muted);
    font-size: 12.5px;
    font-weight: 500;
    text-align: left;
  }
  th,
  td {
    padding: 7px 10px 7px 0;
    border-bottom: 1px solid var(--line);
    vertical-align: top;
  }
  .time {
    width: 118px;
  }
  .who {
    width: 19%;
  }
  .outcome {
    width: 84px;
  }
  .took {
    width: 66px;
    padding-right: 0;
    text-align: right;
  }
  .more {
    margin: 14px auto;
  }

  @media (max-width: 900px) {
    .time {
      width: 104px;
    }
  }
</style>
