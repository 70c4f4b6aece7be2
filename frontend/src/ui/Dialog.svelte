<script lang="ts">
  import type { Snippet } from 'svelte';
  import { confirm } from '../lib/feedback.svelte.ts';

  interface Props {
    title: string;
    width?: number;
    /** Closing asks first. */
    dirty?: boolean;
    /** No control gets the focus, so that keys meant for another window do nothing. */
    unasked?: boolean;
    /** Slow work is under way, which Cancel stops in place of closing. */
    stop?: () => void;
    close: () => void;
    submit?: () => unknown;
    /** What the button that submits says. */
    action?: string;
    /** It cannot be submitted now. */
    disabled?: boolean;
    children: Snippet;
    /** In place of that button and Cancel. */
    buttons?: Snippet<[cancel: () => void]>;
  }
  const {
    title,
    width = 560,
    dirty,
    unasked,
    stop,
    close,
    submit,
    action = 'Save',
    disabled,
    children,
    buttons,
  }: Props = $props();
  const id = $props.id();
  let body: HTMLElement;

  function open(dialog: HTMLDialogElement) {
    const opener = document.activeElement;
    dialog.showModal();
    const field = dialog.querySelector<HTMLElement>('input:enabled:not([type=checkbox]), textarea');
    (field ?? body).focus();
    return () => opener instanceof HTMLElement && opener.focus();
  }

  async function cancel() {
    if (stop) stop();
    else if (!dirty || (await confirm('Discard your changes?', 'They have not been saved.', 'Discard'))) close();
  }

  // Escape is taken here, since a browser lets a page refuse only the first of two `cancel` events.
  function onkeydown(event: KeyboardEvent) {
    if (event.key !== 'Escape' || event.defaultPrevented) return;
    event.preventDefault();
    if (!unasked) void cancel();
  }

  function onsubmit(event: SubmitEvent) {
    event.preventDefault();
    submit?.();
  }
</script>

<dialog
  aria-labelledby={id}
  style:width="{width}px"
  {onkeydown}
  oncancel={(event) => event.preventDefault()}
  onclose={close}
  {@attach open}
>
  <form novalidate {onsubmit}>
    <h2 {id} class="wrap">{title}</h2>
    <div class="stack body" tabindex="-1" bind:this={body}>{@render children()}</div>
    <footer class="row">
      {#if buttons}
        {@render buttons(cancel)}
      {:else}
        <button type="button" onclick={cancel}>Cancel</button>
        <button class="primary" {disabled}>{action}</button>
      {/if}
    </footer>
  </form>
</dialog>

<style>
  /* It hangs from the top, so that its controls stay put when its content grows. */
  dialog {
    --top: clamp(20px, 20vh - 90px, 120px);
    margin-top: var(--top);
    max-width: calc(100vw - 40px);
    max-height: none;
    padding: 0;
    overflow: hidden;
    border: 0;
    border-radius: 14px;
    background: var(--page);
    color: inherit;
    box-shadow: var(--shadow);
  }
  dialog::backdrop {
    background: #07080c80;
  }
  form {
    display: flex;
    flex-direction: column;
    max-height: calc(100vh - var(--top) - 20px);
  }
  h2 {
    flex: none;
    max-height: 110px;
    padding: 18px 22px 10px;
    overflow: auto;
  }
  .body {
    padding: 4px 22px 20px;
    overflow: auto;
  }
  .body > :global(*) {
    flex: none;
  }
  footer {
    justify-content: flex-end;
    padding: 12px 22px;
    border-top: 1px solid var(--line);
    background: var(--sunken);
  }
</style>
