<script lang="ts">
  import { Logs, type desktop } from '../lib/go.ts';
  import { live } from '../lib/live.svelte.ts';
  import { outcomes } from '../logs/outcomes.ts';
  import CopyButton from '../ui/CopyButton.svelte';

  /** A prompt to try, and what came of the first call. `server` is one that is gated, if there is any. */
  const { server, status }: { server?: string; status: desktop.Status } = $props();
  const proof = live(['calls'], Logs.Proof);
  const call = $derived(proof.value);
  const prompt = $derived(server ? `Try a harmless tool of ${server}.` : 'Use ToolFunnel to make me a UUID.');
  const obstacle = $derived(
    status.paused
      ? 'ToolFunnel is paused, so calls are refused.'
      : status.refusal
        ? 'A config file is broken, so calls are refused.'
        : '',
  );
  const works = $derived(!obstacle && ['ran', 'approved'].includes(call?.outcome ?? ''));
</script>

<div class="card">
  <div class="row"><span class="grow">“{prompt}”</span><CopyButton text={prompt} what="the prompt" /></div>
  <div class="row" role="status">
    <span class={['dot', works ? 'good' : call || obstacle ? 'bad' : 'warn']}></span>
    {#if obstacle}
      <span>{obstacle}</span>
    {:else if works}
      <span class="wrap"><strong>It works.</strong> {call?.client} just called {call?.subject}.</span>
    {:else if call}
      <span class="wrap">
        <strong>{outcomes[call.outcome]?.[0]}:</strong>
        {call.client} reached ToolFunnel, but its call of {call.subject} did not succeed. {call.detail}
      </span>
    {:else}
      <span class="muted">Waiting for the first call…</span>
    {/if}
  </div>
</div>
