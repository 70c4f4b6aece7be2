<script lang="ts">
  import type { Problem } from '../lib/problem.ts';
  import Notice from './Notice.svelte';
  import ProblemNotice from './ProblemNotice.svelte';

  /** What kept a form from being saved, unless one of its fields shows it. */
  interface Props {
    editing: { otherError: string; problem?: Problem; conflicts?: { field: string; theirs: unknown }[] };
  }
  const { editing }: Props = $props();
  const reveal = (notice: HTMLElement) => notice.scrollIntoView({ block: 'nearest' });
</script>

{#if editing.otherError}
  <div {@attach reveal}><ProblemNotice problem={editing.problem} /></div>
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
