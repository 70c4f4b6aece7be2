<script lang="ts">
  import Icon from './Icon.svelte';

  let { label, value = $bindable() }: { label: string; value: string } = $props();
</script>

<div class="grow">
  <span class="muted"><Icon name="search" size={15} /></span>
  <input type="search" aria-label={label} placeholder={label} spellcheck="false" autocomplete="off" bind:value />
</div>

<style>
  div {
    position: relative;
    flex-basis: 180px;
    min-width: 180px;
  }
  span {
    position: absolute;
    top: 8px;
    left: 9px;
    display: flex;
  }
  input[type='search'] {
    padding-left: 30px;
  }
  input::-webkit-search-decoration {
    display: none;
  }
</style>
