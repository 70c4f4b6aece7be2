<script lang="ts">
  import { count, duration, moment } from '../lib/format.ts';
  import type { audit } from '../lib/go.ts';

  const { chart }: { chart: audit.Chart } = $props();
  const most = $derived(Math.max(...chart.bars.map((bar) => bar.calls)));
  const slowest = $derived(Math.max(...chart.bars.map((bar) => bar.medianMs)) || 1);
  const startOf = (bar: number) => moment(chart.start + bar * chart.stepMs);
</script>

<figure class="row" aria-label="Calls, denials and latency">
  <dl>
    <div>
      <dt><span class="dot calls"></span>Calls</dt>
      <dd>{chart.total.calls.toLocaleString()}</dd>
    </div>
    <div>
      <dt><span class="dot bad"></span>Denied</dt>
      <dd>{chart.total.denied.toLocaleString()}</dd>
    </div>
    <div title="95% took at most {duration(chart.total.p95Ms)}">
      <dt><span class="dot latency"></span>Median</dt>
      <dd>{chart.total.medianMs ? duration(chart.total.medianMs) : '–'}</dd>
    </div>
  </dl>
  <div class="grow">
    <div class="bars">
      {#each chart.bars as bar, i (i)}
        <div
          class="span"
          title="{startOf(i)}: {count(bar.calls, 'call')}, {bar.denied} denied, median {duration(bar.medianMs)}"
        >
          <div class="counts">
            {#if bar.denied > 0}<div class="denied" style:height="{(100 * bar.denied) / most}%"></div>{/if}
            {#if bar.calls > bar.denied}<div
                class="calls"
                style:height="{(100 * (bar.calls - bar.denied)) / most}%"
              ></div>{/if}
          </div>
          <div class="times">
            {#if bar.medianMs > 0}<div class="latency" style:height="{(100 * bar.medianMs) / slowest}%"></div>{/if}
          </div>
        </div>
      {/each}
    </div>
    <div class="row muted axis"><span class="grow">{startOf(0)}</span><span>{startOf(chart.bars.length)}</span></div>
  </div>
</figure>

<style>
  figure {
    gap: 26px;
  }
  dl {
    display: flex;
    flex: none;
    gap: 22px;
  }
  dt {
    display: flex;
    align-items: center;
    gap: 6px;
    color: var(--muted);
    font-size: 12.5px;
  }
  dd {
    font-size: 19px;
    font-weight: 620;
    font-variant-numeric: tabular-nums;
  }
  .bars {
    display: flex;
    gap: 2px;
  }
  .span {
    flex: 1;
  }
  .span:hover {
    background: var(--hover);
  }
  .counts {
    display: flex;
    flex-direction: column;
    justify-content: flex-end;
    height: 40px;
    box-shadow: 0 1px var(--edge);
  }
  .times {
    height: 14px;
    margin-top: 2px;
  }
  .counts div,
  .times div {
    min-height: 2px;
  }
  .calls {
    background: var(--accent-fill);
  }
  .denied {
    background: #e5484d;
  }
  .latency {
    background: var(--off);
  }
  .axis {
    font-size: 11px;
  }
</style>
