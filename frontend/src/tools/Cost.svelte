<script lang="ts">
  import { bytes, count } from '../lib/format.ts';
  import type { desktop } from '../lib/go.ts';
  import { tokens } from './tokens.ts';

  const { cost }: { cost: desktop.Cost } = $props();
  const sides = $derived([
    { label: 'With ToolFunnel', tools: cost.tools, size: cost.bytes },
    { label: 'Without it', tools: cost.directTools, size: cost.directBytes },
  ]);
  const saved = $derived(Math.floor(100 * (1 - cost.bytes / cost.directBytes)));
</script>

<div class="stack overview">
  <div>
    <h2>What the model is sent on every turn</h2>
    {#if cost.wrapped}
      <p class="muted">Under the wrap it gets every tool of {cost.wrapped}, and no others.</p>
    {:else}
      <p class="muted">
        It gets a few small tools that search and run all the others{saved > 0
          ? `, which is ${saved}% less to read`
          : ''}.
      </p>
    {/if}
  </div>
  <div class="card">
    {#each sides.slice(0, cost.directTools > 0 ? 2 : 1) as side, i (side.label)}
      <div class="stack tight">
        <div class="row"><span class="grow">{side.label}</span><strong>about {tokens(side.size)} tokens</strong></div>
        <div class="track">
          <div
            class={{ ours: i === 0 }}
            style:width="{(100 * side.size) / Math.max(cost.bytes, cost.directBytes)}%"
          ></div>
        </div>
        <span class="muted small">{count(side.tools, 'tool definition')}, {bytes(side.size)}</span>
      </div>
    {/each}
  </div>
  <p class="muted small">Sizes are measured. Tokens are an estimate, at four bytes each.</p>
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
