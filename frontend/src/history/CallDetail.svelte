<script lang="ts">
  import { ruleAbout } from '../hooks/form.ts';
  import { failure } from '../lib/feedback.svelte.ts';
  import { History, Tools, type desktop, type hooks } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place, showTool } from '../lib/navigation.svelte.ts';
  import { prepareTry } from '../tools/tries.svelte.ts';
  import CopyButton from '../ui/CopyButton.svelte';
  import Calls from './Calls.svelte';

  const { row }: { row: desktop.HistoryRow } = $props();
  const id = $derived(row.id);
  const detail = live([], () => History.Open(id));

  const decisions: Record<string, [label: string, tone: string]> = {
    allow: ['Allowed', ''],
    ask: ['Asked', 'warn'],
    deny: ['Denied', 'bad'],
  };
  const remarksOn = (step: hooks.Step) =>
    [step.after && 'After the call.', step.rewrote && 'It rewrote it.', step.failed && 'It failed.', step.reason]
      .filter(Boolean)
      .join(' ');

  function tryAgain({ toolId, input, folder }: desktop.HistoryDetail) {
    prepareTry(toolId, input, folder);
    showTool(toolId);
  }

  async function saveAsTool({ source }: desktop.HistoryDetail) {
    place.toolDraft = { ...(await Tools.FromScript('my-program.js', source)), kind: 'code' };
    place.tab = 'tools';
  }

  function makeRule(call: desktop.HistoryDetail) {
    place.newHook = ruleAbout(call);
    place.tab = 'hooks';
  }
</script>

{#if detail.value}
  {const call = $derived(detail.value)}
  <div class="stack tight detail">
    {#if call.reason}<p class="wrap">{call.reason}</p>{/if}
    {#if call.program}<pre aria-label="Its program">{call.program}</pre>{:else}<pre
        aria-label="Its arguments">{call.shown}</pre>{/if}
    {#if call.partial}<p class="muted small">{call.partial}</p>{/if}
    {#each call.verdicts as step, i (i)}
      {const [decision, tone] = $derived(decisions[step.decision] ?? [step.decision, ''])}
      <p class="small wrap">
        <span class={['badge', tone]}>{decision}</span>
        {step.hook} <span class="muted">{remarksOn(step)}</span>
      </p>
    {/each}
    {#if call.calls.length > 0}<Calls label="Its program’s calls" rows={call.calls} />{/if}
    <div class="row">
      <span class="grow muted small clip">{[row.holder, call.project].filter(Boolean).join(' in ')}</span>
      {#if call.source}<CopyButton text={call.source} what="the program" /><button
          type="button"
          onclick={() => saveAsTool(call).catch(failure)}
        >
          Save as a tool…
        </button>{/if}
      {#if call.toolId}<button type="button" onclick={() => tryAgain(call)}>Try it again</button>{/if}
      {#if call.matcher}<button type="button" onclick={() => makeRule(call)}>Make a rule…</button>{/if}
    </div>
  </div>
{/if}

<style>
  .detail {
    padding: 4px 0 12px 14px;
  }
  pre {
    max-height: 240px;
    overflow: auto;
  }
</style>
