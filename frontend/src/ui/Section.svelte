<script lang="ts">
  import type { Snippet } from 'svelte';

  const { title, about, actions, children }: { title: string; about?: string; actions?: Snippet; children: Snippet } =
    $props();
</script>

<section class="stack tight" aria-label={title}>
  <div class="row">
    <div class="grow">
      <h3>{title}</h3>
      {#if about}<p class="muted small">{about}</p>{/if}
    </div>
    {@render actions?.()}
  </div>
  {@render children()}
</section>
