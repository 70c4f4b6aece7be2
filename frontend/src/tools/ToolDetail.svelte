<script lang="ts">
  import { confirmRemoval, failure, Task, toast } from '../lib/feedback.svelte.ts';
  import { Tools, type desktop } from '../lib/go.ts';
  import { findingsOf } from '../lib/health.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import { place, showUpstream } from '../lib/navigation.svelte.ts';
  import Empty from '../ui/Empty.svelte';
  import Findings from '../ui/Findings.svelte';
  import IconButton from '../ui/IconButton.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import Setting from '../ui/Setting.svelte';
  import TextField from '../ui/TextField.svelte';
  import { setDials } from './dials.ts';
  import TryIt from './TryIt.svelte';

  const { id, userDir, edit }: { id: string; userDir: string; edit: () => void } = $props();
  const detail = live<desktop.ToolDetail | null>(['home', 'clients'], () => Tools.Detail(id));
  const schema = $derived(detail.value?.schema ?? '');
  const savedAlias = $derived(detail.value?.alias ?? '');
  let alias = $derived(savedAlias);
  const renaming = new Task();
  const kinds: Record<string, string> = {
    script: 'Script',
    shell: 'Shell command',
    builtin: 'Built in',
    code: 'Program',
    '': 'Instructions',
  };

  async function remove(name: string) {
    const body = 'Models will no longer find it. If it has a script, the file stays in the config home.';
    if (await confirmRemoval(name, body, (dryRun) => Tools.Remove(id, dryRun))) place.tool = '';
  }

  async function rename(event: SubmitEvent, { row, original }: desktop.ToolDetail) {
    event.preventDefault();
    await renaming.run(async () => {
      const notes = await Tools.SetAlias(row.upstream, original, alias.trim());
      place.tool = (await Tools.Rows([row.key]))[0]?.id ?? '';
      toast(`Its name here is ${place.tool} now`, notes);
    });
  }
</script>

{#if detail.value === null}
  <Empty icon="tools" title="This tool is gone" text="It was removed or renamed, or its upstream is switched off." />
{:else if detail.value}
  {const tool = $derived(detail.value)}
  {const row = $derived(tool.row)}
  <div class="stack tight">
    <div class="row">
      <h2 class="grow wrap">{row.name}</h2>
      {#if !row.upstream}
        <button onclick={edit}>Edit</button>
        <IconButton icon="remove" label="Remove {row.name}" onclick={() => remove(row.name).catch(failure)} />
      {/if}
    </div>
    <div class="row wraps muted small">
      {#if row.upstream}
        <span>From <button class="link" onclick={() => showUpstream(row.upstream)}>{row.upstream}</button></span>
      {:else}
        <span>{kinds[tool.kind]} · <code>{row.id}</code></span>
      {/if}
      {#if tool.readOnly}<span class="badge good">Read-only</span>{/if}
    </div>
    {#if tool.description}<p class="prose description">{tool.description}</p>{/if}
    <Findings findings={findingsOf('tool', id)} remedies={() => (row.upstream ? [] : [{ label: 'Fix', act: edit }])} />
    {#if row.outsideWrap}<Notice tone="info" text="No client can reach it until you unwrap." />{/if}
    {#if row.unreviewed}
      <Notice tone="warn" text="It is new, or its definition has changed.">
        {#snippet action()}<button onclick={() => showUpstream(row.upstream)}>Review</button>{/snippet}
      </Notice>
    {/if}
  </div>

  {#if tool.inPlace}
    <Section title="Try it">
      <p class="muted">{row.upstream} runs in place, so only its client can call its tools. Ask for this one there.</p>
    </Section>
  {:else}
    {#key schema}<TryIt {id} {schema} {userDir} version={tool.version} />{/key}
  {/if}

  <Section title="Options">
    <div class="card">
      <Setting
        label="Enabled"
        hint="Models can find and run it."
        on={row.enabled}
        set={(enabled) => setDials({ enabled }, [row.key])}
      />
      <Setting
        label="Hot"
        hint="Listed to the model on every turn, so it needs no search."
        on={row.hot}
        set={(hot) => setDials({ hot }, [row.key])}
      />
      <Setting
        label="Hidden"
        hint="Left out of your list here. Models still find it."
        on={row.hidden}
        set={(hidden) => setDials({ hidden }, [row.key])}
      />
      {#if row.upstream}
        <Setting
          label="Read-only"
          hint="Corrects what the tool says of itself. Rules that guard writes let it through."
          on={tool.readOnly}
          set={(readOnly) => setDials({ readOnly }, [row.key])}
        />
        <form class="stack tight" onsubmit={(event) => rename(event, tool)}>
          <TextField
            label="Alias"
            mono
            placeholder="{row.upstream}_{tool.original}"
            hint="Lists it under a name of your own."
            error={renaming.error}
            bind:value={alias}
          />
          {#if alias !== savedAlias}<button class="primary start">Save alias</button>{/if}
        </form>
      {:else if tool.kind}
        <Setting
          label="Reference mode"
          hint="Runs nothing, and hands the model the instructions."
          on={tool.reference}
          set={(on) => Tools.SetReference(id, on)}
        />
      {/if}
    </div>
  </Section>

  <Section title="Guarded by">
    <ul class="card">
      {#each tool.hooks as hook (hook.id)}
        <li class="row">
          <button class="bare grow" onclick={() => (place.tab = 'hooks')}>
            <span class="wrap">{hook.id}</span><br /><span class="muted small wrap">{hook.about || hook.when}</span>
          </button>
          <span class="badge">{hook.decision ? `${hook.when ? 'May' : 'Will'} ${hook.decision}` : hook.event}</span>
        </li>
      {:else}
        <li class="muted">
          No hook looks at this tool. <button class="link" onclick={() => (place.tab = 'hooks')}>Add one</button>
        </li>
      {/each}
    </ul>
  </Section>
{/if}

<style>
  .description {
    max-height: 160px;
    overflow: auto;
  }
</style>
