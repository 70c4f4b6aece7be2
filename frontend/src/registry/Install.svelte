<script lang="ts">
  import { onMount } from 'svelte';
  import { count } from '../lib/format.ts';
  import { Registry, type desktop } from '../lib/go.ts';
  import { Job } from '../lib/job.svelte.ts';
  import { place } from '../lib/navigation.svelte.ts';
  import Dialog from '../ui/Dialog.svelte';
  import Notes from '../ui/Notes.svelte';
  import Notice from '../ui/Notice.svelte';
  import ProblemNotice from '../ui/ProblemNotice.svelte';
  import InstallForm from './InstallForm.svelte';

  /** Reads a server, asks for its values, installs it, and tries it. */
  const { wanted, show, close }: { wanted: desktop.Wanted; show: (id: string) => void; close: () => void } = $props();
  const opening = new Job<desktop.Published>('open a server');
  const trying = new Job<desktop.FirstStart>('try a server');
  let done = $state.raw<{ id: string; notes: string[] }>();

  onMount(() => {
    void opening.start((job) => Registry.Open(job, wanted));
    return () => {
      for (const job of [opening, trying]) if (job.busy) void job.stop();
      if (opening.report) void Registry.Close(opening.report.handle);
    };
  });

  function installed(id: string, notes: string[]) {
    done = { id, notes };
    show(id);
    void trying.start((job) => Registry.Try(job, id));
  }
</script>

{#if done}
  <Dialog title="{opening.report?.replaces ? 'Upgraded' : 'Installed'} {done.id}" {close}>
    {#if trying.busy}
      <Notice tone="info" text="Starting it. The first time, that may take a download." />
    {:else if trying.problem}
      <p>It is saved, but {trying.problem.code === 'sign-in' ? 'you have to sign in first' : 'it did not start'}.</p>
      <ProblemNotice problem={trying.problem} tone={trying.problem.code === 'sign-in' ? 'warn' : 'bad'} />
    {:else if trying.report?.tried}
      <Notice tone="good" text="It answers, with {count(trying.report.tools, 'tool')}." />
      {#if trying.report.unreviewed > 0}
        <Notice tone="warn" text="New or changed definitions await your review ({trying.report.unreviewed})." />
      {/if}
    {:else}
      <p>It is saved, and has not been started.</p>
    {/if}
    <Notes notes={done.notes} />
    {#snippet buttons(cancel)}
      <button type="button" class="primary" onclick={cancel}>{trying.busy ? 'Don’t wait' : 'Done'}</button>
    {/snippet}
  </Dialog>
{:else if opening.report}
  <InstallForm
    offer={opening.report}
    {installed}
    {close}
    addSecond={wanted.replaces ? undefined : () => (place.wanted = { ...wanted, second: true })}
  />
{:else}
  <Dialog title={wanted.replaces ? `Upgrade ${wanted.replaces}` : 'Install a server'} {close}>
    {#if opening.problem}<ProblemNotice problem={opening.problem} />{:else}<p class="muted">Reading it…</p>{/if}
    {#snippet buttons(cancel)}<button type="button" onclick={cancel}>Cancel</button>{/snippet}
  </Dialog>
{/if}
