<script lang="ts">
  import { remedyOf, type Remedy } from '../lib/actions.ts';
  import { feedback } from '../lib/feedback.svelte.ts';
  import { textBesideButton, textOf } from '../lib/problem.ts';
  import Dialog from '../ui/Dialog.svelte';
  import Icon from '../ui/Icon.svelte';
  import IconButton from '../ui/IconButton.svelte';
  import Message from '../ui/Message.svelte';
  import Notes from '../ui/Notes.svelte';

  const answer = (yes: boolean) => feedback.question?.answer(yes);

  function take({ act }: Remedy) {
    feedback.toast = undefined;
    act();
  }
</script>

<div class="toasts" aria-live="polite">
  {#if feedback.toast?.problem}
    {const problem = $derived(feedback.toast.problem)}
    {const remedy = $derived(remedyOf(problem))}
    <div class="row toast lasting" role="alert">
      <span class="row bad"><Icon name="alert" /></span>
      <Message text={remedy ? textBesideButton(problem) : textOf(problem)} />
      {#if remedy}<button onclick={() => take(remedy)}>{remedy.label}</button>{/if}
      <IconButton icon="close" label="Dismiss" onclick={() => (feedback.toast = undefined)} />
    </div>
  {:else if feedback.toast?.notes.length}
    <div class="row toast lasting wrap">
      <span class="row good"><Icon name="check" /></span>
      <div class="grow">{feedback.toast.text}<Notes notes={feedback.toast.notes} /></div>
      <IconButton icon="close" label="Dismiss" onclick={() => (feedback.toast = undefined)} />
    </div>
  {:else if feedback.toast}
    <div class="row toast wrap"><span class="row good"><Icon name="check" /></span>{feedback.toast.text}</div>
  {/if}
</div>

{#if feedback.question}
  <Dialog title={feedback.question.title} width={460} close={() => answer(false)} submit={() => answer(true)}>
    {#if feedback.question.body}<p class="muted wrap">{feedback.question.body}</p>{/if}
    <Notes notes={feedback.question.notes} />
    {#snippet buttons(cancel)}
      <button type="button" onclick={cancel}>Cancel</button>
      <button class="danger">{feedback.question?.action}</button>
    {/snippet}
  </Dialog>
{/if}

<style>
  .toasts {
    position: fixed;
    right: 18px;
    bottom: 18px;
    max-width: 520px;
    pointer-events: none;
  }
  .toast {
    min-height: 42px;
    padding: 6px 14px;
    border-radius: 10px;
    background: var(--raised);
    box-shadow: var(--shadow);
  }
  .lasting {
    padding-right: 6px;
    pointer-events: auto;
  }
</style>
