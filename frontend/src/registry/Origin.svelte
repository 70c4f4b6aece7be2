<script lang="ts">
  import { upgrade } from '../lib/actions.ts';
  import { Task } from '../lib/feedback.svelte.ts';
  import { Registry, type desktop } from '../lib/go.ts';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';

  /** Where an installed upstream came from, and the way to its next version. */
  interface Props {
    id: string;
    origin: desktop.Origin;
  }
  const { id, origin }: Props = $props();
  const checking = new Task();
  let isLatest = $state(false);

  const hint = $derived.by(() => {
    if (origin.fromFile) return 'From a file.';
    if (origin.upgrade) return `The registry has ${origin.upgrade}.`;
    return isLatest ? 'The registry has no other version.' : 'From the registry. It stays at this version.';
  });

  async function check() {
    isLatest = false;
    isLatest = !(await Registry.Check(id)).upgrade;
  }
</script>

<Section title="Version">
  <div class="card">
    <Setting label="{origin.name} {origin.version}" {hint} error={checking.error}>
      {#if origin.fromFile}
        <button onclick={() => checking.run(() => upgrade(id, '--from'))}>Upgrade from a file…</button>
      {:else if origin.upgrade}
        <button class="primary" onclick={() => upgrade(id, '--to', origin.upgrade)}>Upgrade…</button>
      {:else}
        <button disabled={checking.busy} onclick={() => checking.run(check)}> Check for a new one </button>
      {/if}
    </Setting>
  </div>
</Section>
