<script lang="ts">
  import { list } from '../lib/format.ts';
  import type { clients } from '../lib/go.ts';
  import Check from '../ui/Check.svelte';
  import Segments from '../ui/Segments.svelte';

  interface Props {
    client: clients.Status;
    /** It is missing while the saving is measured. */
    choice?: clients.Choice;
    /** Where the plan puts its servers. */
    placements: clients.Placement[];
    chosen: boolean;
    funnel: boolean;
  }
  /** One client on the first screen. */
  let { client, choice, placements, chosen = $bindable(), funnel = $bindable() }: Props = $props();
  const summary = $derived(
    ['In place', 'Funnelled', 'Not gated'].flatMap((place) => {
      const names = placements.filter((server) => server.place === place.toLowerCase()).map(({ name }) => name);
      return names.length > 0 ? `${place}: ${list(names)}.` : [];
    }),
  );
  const saving = $derived(
    choice && choice.saving > 0 ? `The funnel saves about ${choice.saving.toLocaleString('en')} tokens a turn.` : '',
  );
</script>

<div class="stack tight" role="group" aria-label="Choice for {client.name}">
  <div class="row">
    <div class="grow">
      <Check label={client.name} hint={client.problem || summary.join(' ')} bind:checked={chosen} />
    </div>
    {#if chosen && choice?.servers.length}
      <Segments
        label="Where its servers go"
        options={[
          ['place', 'In place'],
          ['funnel', 'Funnelled'],
        ]}
        bind:value={() => (funnel ? 'funnel' : 'place'), (value) => (funnel = value === 'funnel')}
      />
    {/if}
  </div>
  {#if chosen && choice?.why}<p class="muted small why">{choice.why} {saving} {funnel ? choice.givesUp : ''}</p>{/if}
</div>

<style>
  .why {
    padding-left: 24px;
  }
</style>
