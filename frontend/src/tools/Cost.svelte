<script lang="ts">
  import type { desktop } from '../lib/go.ts';
  import { tokens } from './tokens.ts';

  const { costs, wrapped }: { costs: desktop.Cost[]; wrapped: string } = $props();
  const most = $derived(Math.max(...costs.flatMap((cost) => [cost.tokens, cost.direct])));

  const surfaces: Record<string, string> = {
    lean: 'It gets a few small tools that search and run all the others.',
    auto: 'It gets a few tools that search, and the real ones too while they are few.',
    direct: 'It gets the real tools.',
  };

  function verdict({ tokens: ours, direct }: desktop.Cost) {
    if (direct === 0 || wrapped) return '';
    const saved = Math.floor(100 * (1 - ours / direct));
    return saved > 0 ? `${saved}% less to read` : 'No saving on a turn';
  }
</script>

{#snippet bar(label: string, size: number, ours: boolean)}
  <div class="row small"><span class="grow muted">{label}</span>about {tokens(size)} tokens</div>
  <div class="track"><div class={{ ours }} style:width="{(100 * size) / most}%"></div></div>
{/snippet}

<div class="stack overview">
  <div>
    <h2>What the model is sent on every turn</h2>
    {#if wrapped}
      <p class="muted">Under the wrap it gets every tool of {wrapped}, and no others.</p>
    {/if}
  </div>
  <div class="card">
    {#each costs as cost (cost.client)}
      <div class="stack tight">
        <div class="row">
          <strong class="grow">{cost.client || 'A client that sends every schema'}</strong>{verdict(cost)}
        </div>
        {#if !wrapped}<p class="muted small">
            {surfaces[cost.surface]}
          </p>{/if}
        {@render bar('With ToolFunnel', cost.tokens, true)}
        {#if cost.direct > 0 && !wrapped}{@render bar('Without it', cost.direct, false)}{/if}
      </div>
    {/each}
  </div>
  <p class="muted small">
    Tokens are an estimate, at four bytes each. A client that defers tools by itself saves less.
  </p>
  <p class="drop muted">Drop a script on this window to make it a tool.</p>
</div>

<style>
  .overview {
    width: 100%;
    max-width: 420px;
    margin: auto;
  }
  .track {
    height: 8px;
    border-radius: 4px;
    background: var(--hover);
  }
  .track div {
    min-width: 8px;
    height: 100%;
    border-radius: 4px;
    background: var(--off);
  }
  .track .ours {
    background: var(--accent-fill);
  }
  .drop {
    margin-top: 10px;
    padding: 20px;
    border: 1px dashed var(--edge);
    border-radius: 10px;
    text-align: center;
  }
</style>
