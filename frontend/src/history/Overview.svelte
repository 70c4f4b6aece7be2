<script lang="ts">
  import { count } from '../lib/format.ts';
  import { History } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';

  const { since }: { since: string } = $props();
  let open = $state(false);
  // It reads every call, so it is counted only while it is looked at.
  const overview = live(['home'], async () => (open ? History.Overview(since) : undefined));
</script>

<details bind:open>
  <summary class="small">Overview</summary>
  {#if overview.value}
    {const { calls, upstreams, unused, tokensSaved } = $derived(overview.value)}
    <div class="stack tight small" role="group" aria-label="Overview of the history">
      <p>
        {count(calls, 'call')}
        {tokensSaved < 0 ? 'cost' : 'saved'} an estimated {count(Math.abs(tokensSaved), 'token')} against attaching the servers
        directly, counting one turn for each.
      </p>
      <table>
        <thead><tr><th>Upstream</th><th>Calls</th><th>Failed</th><th>Denied</th></tr></thead>
        <tbody>
          {#each upstreams as usage (usage.upstream)}
            <tr>
              <td class="clip">{usage.upstream || 'Local tools'}</td>
              {#each [usage.calls, usage.failed, usage.denied] as figure, i (i)}<td>
                  {figure.toLocaleString()}
                </td>{/each}
            </tr>
          {/each}
        </tbody>
      </table>
      {#if unused.length > 0}<p class="muted wrap">Never used: {unused.join(', ')}</p>{/if}
    </div>
  {/if}
</details>

<style>
  .stack {
    max-height: 200px;
    overflow: auto;
  }
  table {
    max-width: 420px;
    text-align: right;
    font-variant-numeric: tabular-nums;
  }
  th {
    color: var(--muted);
    font-weight: 500;
  }
  tr > :first-child {
    text-align: left;
  }
</style>
