<script lang="ts">
  import { Hooks, Tools, type desktop, type hooks } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';
  import { live } from '../lib/live.svelte.ts';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import TextField from '../ui/TextField.svelte';

  const { clients, close }: { clients: string[]; close: () => void } = $props();
  const call = $state({ tool: '', args: '', client: '', folder: '', result: '' });
  const running = new Job<desktop.Judgement>('dry run');
  const suggestions = live([], () => Tools.List({ text: call.tool, category: '', only: '', limit: 5 }));
  const clientTools = ['client_shell', 'client_read', 'client_write', 'client_fetch'];
  const found = $derived([
    ...(suggestions.value?.rows.map(({ id }) => id) ?? []),
    ...clientTools.filter((name) => name.includes(call.tool)),
  ]);

  // A verdict is about the call as it was asked, and goes when that changes.
  let asked = $state('');
  const isCurrent = $derived(asked === JSON.stringify(call));
  const judged = $derived(isCurrent ? running.report : undefined);
  const errorAt = (field: string) => (isCurrent && (running.problem?.field ?? '') === field ? running.error : '');

  const tones = { allow: 'good', ask: 'warn', deny: 'bad' } as const;
  const verdicts = {
    allow: 'The call would run.',
    ask: 'You would be asked first.',
    deny: 'The call would be denied.',
  };

  function run() {
    asked = JSON.stringify(call);
    return running.start((job) => Hooks.DryRun(job, $state.snapshot(call)));
  }
</script>

{#snippet choices(names: string[], field: 'tool' | 'client')}
  {#if names.length > 0 && !names.includes(call[field])}
    <div class="row wraps">
      {#each names as name (name)}<button type="button" class="link small" onclick={() => (call[field] = name)}>
          {name}
        </button>{/each}
    </div>
  {/if}
{/snippet}

{#snippet steps(label: string, all: hooks.Step[])}
  <ol class="card" aria-label={label}>
    {#each all as step, i (i)}
      <li class="row">
        <div class="grow wrap">
          {step.hook}
          <p class="muted small prose">{[step.reason, step.stderr].filter(Boolean).join('\n')}</p>
        </div>
        {#if step.rewrote}<span class="badge accent">rewrote</span>{/if}
        <span class={['badge', step.failed ? 'bad' : tones[step.decision as keyof typeof tones]]}>
          {step.failed ? 'failed' : step.decision}
        </span>
      </li>
    {:else}
      <li class="muted">No hook concerns this tool.</li>
    {/each}
  </ol>
{/snippet}

<Dialog title="Dry run" width={620} stop={running.busy ? running.stop : undefined} {close} submit={run}>
  <p class="muted">See what your hooks make of a call. Their scripts run; the tool does not.</p>
  <div class="pair">
    <div class="stack tight">
      <TextField label="Tool" mono placeholder="Type to search" error={errorAt('tool')} bind:value={call.tool} />
      {@render choices(call.tool ? found : [], 'tool')}
    </div>
    <div class="stack tight">
      <TextField label="Client" mono placeholder="This app" bind:value={call.client} />
      {@render choices(clients, 'client')}
    </div>
  </div>
  <TextField
    label="Project"
    mono
    placeholder="Where that client works now"
    error={errorAt('folder')}
    bind:value={call.folder}
  />
  <TextField
    label="Arguments"
    mono
    rows={3}
    placeholder={'{ "path": "notes.txt" }'}
    error={errorAt('args')}
    bind:value={call.args}
  />
  <TextField
    label="Sample result"
    mono
    rows={2}
    placeholder="Text to try the hooks that run after a call on"
    bind:value={call.result}
  />
  <Notice text={errorAt('')} />
  {#if judged}
    {const decision = $derived(judged.decision as keyof typeof tones)}
    <div class="stack" {@attach (verdict) => verdict.scrollIntoView({ block: 'nearest' })}>
      <Notice tone={tones[decision]} text={verdicts[decision]} />
      {#if judged.folder}<p class="muted small wrap">It was judged in {judged.folder}.</p>{/if}
      {@render steps(
        'Verdicts',
        judged.steps.filter(({ after }) => !after),
      )}
      {#if judged.input}<Section title="The tool would get"><pre>{judged.input}</pre></Section>{/if}
      {#if judged.result !== undefined && judged.result !== null}
        <Section title="After the call">
          {@render steps(
            'Verdicts on the result',
            judged.steps.filter(({ after }) => after),
          )}
        </Section>
        <Section title="The model would get"><pre>{judged.result}</pre></Section>
      {/if}
      {#if judged.context.length > 0}<Section title="The model would be told">
          <pre>{judged.context.join('\n')}</pre>
        </Section>{/if}
    </div>
  {/if}
  {#snippet buttons(cancel)}
    <button type="button" onclick={cancel}>{running.busy ? 'Stop' : 'Close'}</button>
    <button class="primary" disabled={running.busy || !call.tool.trim()}>
      {running.busy ? 'Running…' : 'Run the hooks'}
    </button>
  {/snippet}
</Dialog>
