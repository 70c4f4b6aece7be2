<script lang="ts">
  import { onMount } from 'svelte';
  import { failure } from '../lib/feedback.svelte.ts';
  import { bytes } from '../lib/format.ts';
  import { App, type desktop } from '../lib/go.ts';
  import Dialog from '../ui/Dialog.svelte';
  import Notice from '../ui/Notice.svelte';
  import Section from '../ui/Section.svelte';

  const { approval, behind }: { approval: desktop.Approval; behind: number } = $props();

  // A click meant for what was here a moment ago must not answer this call.
  const armingMs = 600;
  let armed = $state(false);
  let now = $state(Date.now());
  onMount(() => {
    const arming = setTimeout(() => (armed = true), armingMs);
    const ticking = setInterval(() => (now = Date.now()), 1000);
    return () => [arming, ticking].forEach(clearTimeout);
  });

  // Scroll bars may be hidden, and what matters in a call may be its last line.
  const isLong = $derived(approval.arguments.length > 800 || approval.arguments.split('\n').length > 14);
  const secondsLeft = $derived(Math.max(0, Math.ceil((approval.deadline - now) / 1000)));
  const answer = (verdict: 'deny' | 'once' | 'run' | 'session' | 'always') =>
    App.Answer(approval.id, verdict).catch(failure);
</script>

<Dialog
  title="{approval.client}{approval.subject && ` (${approval.subject})`} wants to run {approval.tool}"
  width={720}
  unasked
  close={() => answer('deny')}
>
  <Notice tone="warn">
    {#each approval.questions as question, i (i)}
      <p class="prose">{question.reason || 'A hook asks for your approval.'}</p>
      {#if question.hook}<p class="muted small">Asked by {question.hook}</p>{/if}
    {/each}
  </Notice>
  {#if approval.brief.length > 0}
    <dl class="mono" aria-label="Short arguments">
      {#each approval.brief as { path, text }, i (i)}<dt class="muted wrap">{path}</dt>
        <dd class="wrap">{text}</dd>{/each}
    </dl>
  {/if}
  {#if isLong}<p class="muted small">This call is long: {bytes(approval.arguments.length)}. Read it to the end.</p>{/if}
  {#each approval.multiline as { path, text }, i (i)}
    <Section title={path || 'Text'}><pre>{text}</pre></Section>
  {/each}
  <Section title={approval.upstream ? `Arguments for ${approval.upstream}` : 'Arguments'}>
    <pre>{approval.arguments}</pre>
  </Section>
  {#if approval.program}<Section title="The program that makes this call"><pre>{approval.program}</pre></Section>{/if}
  {#snippet buttons()}
    <span class="grow muted small">
      Denied in {secondsLeft > 120 ? `${Math.floor(secondsLeft / 60)} min` : `${secondsLeft} s`}{behind > 0
        ? ` · ${behind} more waiting`
        : ''}
    </span>
    <button type="button" disabled={!armed} onclick={() => answer('deny')}>Deny</button>
    {#if approval.offersAlways}
      <button type="button" disabled={!armed} onclick={() => answer('always')}>Always allow this tool</button>
    {/if}
    {#if approval.offersSession}
      <button
        type="button"
        title="This tool, until the client leaves"
        disabled={!armed}
        onclick={() => answer('session')}
      >
        This session
      </button>
    {/if}
    {#if approval.offersRun}
      <button type="button" title="This tool, until the program ends" disabled={!armed} onclick={() => answer('run')}>
        This run
      </button>
    {/if}
    <button type="button" class="primary" disabled={!armed} onclick={() => answer('once')}>Allow once</button>
  {/snippet}
</Dialog>

<style>
  dl {
    display: grid;
    grid-template-columns: fit-content(35%) 1fr;
    gap: 4px 14px;
  }
</style>
