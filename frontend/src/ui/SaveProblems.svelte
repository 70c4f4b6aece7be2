<script lang="ts">
  import Notice from './Notice.svelte';

  /** What kept a form from being saved, unless one of its fields shows it. */
  const { editing }: { editing: { otherError: string; conflicts?: { field: string; theirs: unknown }[] } } = $props();
  const reveal = (notice: HTMLElement) => notice.scrollIntoView({ block: 'nearest' });
</script>

{#if editing.otherError}
  <div {@attach reveal}><Notice text={editing.otherError} /></div>
{:else if editing.conflicts}
  <div {@attach reveal}>
    <Notice tone="warn">
      <div class="stack tight">
        <p>
          <strong>This was changed elsewhere while you were editing.</strong> Those changes are now merged with yours. Look
          it over, and save again.
        </p>
        {#each editing.conflicts as { field, theirs } (field)}
          <p>You both changed <code>{field}</code>. Saving replaces this other version:</p>
          <pre>{typeof theirs === 'string' ? theirs : JSON.stringify(theirs)}</pre>
        {/each}
      </div>
    </Notice>
  </div>
{/if}
