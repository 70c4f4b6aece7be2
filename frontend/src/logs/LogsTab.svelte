<script module lang="ts">
  // It is kept here so that it survives a look at another tab.
  const shown = $state({ source: 'live' as 'live' | 'audit' | 'history' });
</script>

<script lang="ts">
  import HistoryView from '../history/HistoryView.svelte';
  import type { desktop } from '../lib/go.ts';
  import { findingsOf } from '../lib/health.svelte.ts';
  import Findings from '../ui/Findings.svelte';
  import Page from '../ui/Page.svelte';
  import Segments from '../ui/Segments.svelte';
  import Records from './Records.svelte';

  const { status }: { status: desktop.Status } = $props();
  const isHistory = $derived(shown.source === 'history');
  const faults = $derived([...findingsOf('log'), ...findingsOf('history')]);
</script>

<Page
  title="Logs"
  about={isHistory ? 'Past calls, with their arguments.' : 'Calls and decisions, without arguments or results.'}
  fills
>
  {#snippet actions()}
    <Segments
      label="Source"
      bind:value={shown.source}
      options={[
        ['live', 'Live'],
        ['audit', 'Audit log'],
        ['history', 'History'],
      ]}
    />
  {/snippet}
  {#if faults.length > 0}<div class="stack faults"><Findings findings={faults} /></div>{/if}
  {#if isHistory}
    <HistoryView enabled={status.history} />
  {:else}
    <Records {status} audit={shown.source === 'audit'} />
  {/if}
</Page>

<style>
  .faults {
    padding: 16px var(--gutter) 0;
  }
</style>
