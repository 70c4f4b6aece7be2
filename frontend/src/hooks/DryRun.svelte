<script lang="ts">
  import { Task } from '../lib/feedback.svelte.ts';
  import { Hooks, Tools, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';
  import TextField from '../ui/TextField.svelte';

  const { close }: { close: () => void } = $props();
  let tool = $state('');
  let args = $state('');
  let trial = $state.raw<desktop.Trial>();
  const running = new Task();
  const suggestions = live([], () => Tools.List({ text: tool, category: '', only: '', limit: 5 }));
  const others = $derived(tool && !suggestions.value?.rows.some((row) => row.id === tool) ? (suggestions.value?.rows ?? []) : []);
  const aboutArguments = $derived(/^args\b/.test(running.error));

  const tones = { allow: 'good', ask: 'warn', deny: 'bad' } as const;
  const verdicts = { allow: 'The call would run.', ask: 'You would be asked first.', deny: 'The call would be denied.' };

  function run() {
    trial = undefined;
    return running.run(async () => (trial = await Hooks.DryRun(tool.trim(), args)));
  }
</script>

<Dialog title="Dry run" width={620} {close} submit={run}>
  <p class="muted">See what your hooks make of a call. Their scripts run; the tool does not.</p>
  <div class="stack tight">
    <TextField label="Tool" mono placeholder="Type to search" error={aboutArguments ? '' : running.error} bind:value={tool} />
    {#if others.length > 0}
      <div class="row wraps">{#each others as row (row.id)}<button type="button" class="link small" onclick={() => (tool = row.id)}>{row.id}</button>{/each}</div>
    {/if}
  </div>
  <TextField label="Arguments" mono rows={4} placeholder={'{ "path": "notes.txt" }'} error={aboutArguments ? running.error : ''} bind:value={args} />
  {#if trial}
    {const decision = $derived(trial.decision as keyof typeof tones)}
    <Notice tone={tones[decision]} text={verdicts[decision]} />
    <ol class="card" aria-label="Verdicts">
      {#each trial.steps as step, i (i)}
        <li class="row">
          <div class="grow wrap">{step.hook}<p class="muted small prose">{[step.reason, step.stderr].filter(Boolean).join('\n')}</p></div>
          {#if step.rewrote}<span class="badge accent">rewrote</span>{/if}
          <span class={['badge', tones[step.decision as keyof typeof tones]]}>{step.failed ? 'failed' : step.decision}</span>
        </li>
      {:else}
        <li class="muted">No hook concerns this tool.</li>
      {/each}
    </ol>
    {#if trial.input}<Section title="The tool would get"><pre>{trial.input}</pre></Section>{/if}
    {#if trial.context.length > 0}<Section title="The model would be told"><pre>{trial.context.join('\n')}</pre></Section>{/if}
  {/if}
  {#snippet buttons(cancel)}
    <button type="button" onclick={cancel}>Close</button>
    <button class="primary" disabled={running.busy || !tool.trim()}>Run the hooks</button>
  {/snippet}
</Dialog>
