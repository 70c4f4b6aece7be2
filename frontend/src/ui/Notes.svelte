<script lang="ts">
  import Message from './Message.svelte';

  /** What a change takes along. */
  const { notes }: { notes: string[] } = $props();
</script>

{#if notes.length > 0}
  <ul class="small scrolls" aria-label="What follows">
    {#each notes as note, i (i)}<li><Message text={note} /></li>{/each}
  </ul>
{/if}

<style>
  ul {
    padding-left: 18px;
    list-style: disc;
  }
</style>
