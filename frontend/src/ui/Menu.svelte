<script lang="ts">
  /** Actions behind a button. Keys only move through them: one is taken by Enter, Space or a click. */
  const { label, items }: { label: string; items: [label: string, act: () => unknown][] } = $props();
  let open = $state(false);
  let opener: HTMLElement;

  function close() {
    open = false;
    opener.focus();
  }

  function move(event: KeyboardEvent & { currentTarget: HTMLElement }) {
    const all = [...event.currentTarget.querySelectorAll<HTMLElement>('[role=menuitem]')];
    const at = all.findIndex((item) => item === document.activeElement);
    const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: -1 }[event.key];
    if (open && event.key === 'Escape') close();
    else if (next === undefined) return;
    else if (open) all.at(next % all.length)?.focus();
    else open = true;
    event.preventDefault();
    event.stopPropagation();
  }

  function leave({ currentTarget, relatedTarget }: FocusEvent & { currentTarget: HTMLElement }) {
    if (!currentTarget.contains(relatedTarget as Node | null)) open = false;
  }

  function take(act: () => unknown) {
    close();
    act();
  }
</script>

<!-- WebKit gives a clicked button no focus, so a press must not take it from the menu. -->
<div
  class="anchor"
  role="presentation"
  onkeydown={move}
  onfocusout={leave}
  onmousedown={(event) => event.preventDefault()}
>
  <button type="button" aria-haspopup="menu" aria-expanded={open} bind:this={opener} onclick={() => (open = !open)}>
    {label}
  </button>
  {#if open}
    <div role="menu" aria-label={label} {@attach (menu) => menu.querySelector('button')?.focus()}>
      {#each items as [text, act] (text)}
        <button type="button" class="quiet" role="menuitem" tabindex="-1" onclick={() => take(act)}>{text}</button>
      {/each}
    </div>
  {/if}
</div>

<style>
  .anchor {
    position: relative;
  }
  [aria-haspopup] {
    height: 26px;
    font-size: 12.5px;
  }
  [role='menu'] {
    position: absolute;
    top: 30px;
    right: 0;
    z-index: 1;
    display: flex;
    flex-direction: column;
    padding: 4px;
    border-radius: 9px;
    background: var(--raised);
    box-shadow: var(--shadow);
  }
  [role='menuitem'] {
    justify-content: flex-start;
    font-weight: 400;
  }
  [role='menuitem']:focus {
    outline: 0;
    background-color: var(--accent-wash);
  }
</style>
