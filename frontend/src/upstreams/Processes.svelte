<script lang="ts">
  import { bytes } from '../lib/format.ts';
  import { Upstreams } from '../lib/go.ts';
  import { live, whileVisible } from '../lib/live.svelte.ts';
  import Section from '../ui/Section.svelte';
  import ShareOffer from './ShareOffer.svelte';
  import { stateOf } from './states.ts';

  const { id }: { id: string } = $props();
  const instances = live(['clients'], () => Upstreams.Instances(id));
  const isShared = $derived(instances.value?.some((instance) => instance.shared));

  // Memory and stderr change without news. The gateways' answers come as news of their clients.
  void Upstreams.Refresh();
  whileVisible(3000, () => document.hasFocus() && Upstreams.Refresh());
</script>

<ShareOffer {id} />
<Section
  title="In use"
  about={isShared ? 'Clients that launch it alike share one copy.' : 'Each client has a copy of its own.'}
>
  <ul class="card">
    {#each instances.value ?? [] as instance, i (i)}
      {const memory = $derived(instance.processes.reduce((sum, process) => sum + process.memory, 0))}
      <li class="stack tight">
        <div class="row">
          <span class={['dot', stateOf(instance).tone]} title={stateOf(instance).label}></span>
          <strong>{instance.client}</strong>
          <span class="grow muted small clip" title={instance.projectDir}>{instance.projectDir}</span>
          {#if memory > 0}<span title="Resident memory">{bytes(memory)}</span>{/if}
        </div>
        {#if instance.processes.length > 0}
          <p class="muted small">
            {instance.processes
              .map((process) => `${process.name} (pid ${process.pid}, ${bytes(process.memory)})`)
              .join(' · ')}
          </p>
        {/if}
        {#if instance.stderr}
          <details>
            <summary class="small">Its stderr</summary>
            <pre class="scrolls">{instance.stderr}</pre>
          </details>
        {/if}
      </li>
    {/each}
  </ul>
</Section>
