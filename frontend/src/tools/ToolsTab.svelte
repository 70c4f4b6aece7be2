<script lang="ts">
  import { failure } from '../lib/feedback.svelte.ts';
  import { App, Tools, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Icon from '../ui/Icon.svelte';
  import Page from '../ui/Page.svelte';
  import Split from '../ui/Split.svelte';
  import Cost from './Cost.svelte';
  import { templates } from './templates.ts';
  import ToolDetail from './ToolDetail.svelte';
  import ToolEditor from './ToolEditor.svelte';
  import ToolList from './ToolList.svelte';

  const { wrapped, userDir }: { wrapped: string; userDir: string } = $props();
  const costs = live(['home'], Tools.Costs);

  const edit = (draft: Promise<desktop.ToolDraft>) => draft.then((ready) => (place.toolDraft = ready), failure);

  async function pick() {
    const file = await App.PickFile('Choose a script');
    if (file) await edit(Tools.FromFile(file));
  }

  $effect(() => {
    if (!place.droppedFile) return;
    void edit(Tools.FromFile(place.droppedFile));
    place.droppedFile = '';
  });
</script>

<Page title="Tools" about="Everything that a model can find and call." fills>
  {#snippet actions()}
    <button onclick={() => pick().catch(failure)}>Add a script…</button>
    <button class="primary" onclick={() => edit(Tools.FromScript('my-tool.py', templates.py))}>
      <Icon name="add" />New tool
    </button>
  {/snippet}
  <Split noun="tools" listShare="47%" bind:selected={place.tool}>
    {#snippet list()}<ToolList costs={costs.value ?? []} />{/snippet}
    {#snippet detail()}<ToolDetail id={place.tool} {userDir} edit={() => edit(Tools.Draft(place.tool))} />{/snippet}
    {#snippet overview()}{#if costs.value}<Cost costs={costs.value} {wrapped} />{/if}{/snippet}
  </Split>
</Page>

{#if place.toolDraft}<ToolEditor opened={place.toolDraft} close={() => (place.toolDraft = undefined)} />{/if}
