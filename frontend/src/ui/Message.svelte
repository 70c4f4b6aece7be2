<script lang="ts">
  import { sentence } from '../lib/format.ts';

  /** One of Go's messages, in which commands stand between backticks. */
  const { text }: { text: string } = $props();
</script>

<span class="prose">
  {#each sentence(text).split('`') as part, i (i)}{#if i % 2}<code>{part}</code>{:else}{part}{/if}{/each}
</span>
