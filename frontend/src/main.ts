import { mount } from 'svelte';
import './lib/nonce.ts';
import './theme.css';
import './controls.css';
import Window from './frame/Window.svelte';

// Wails' dev build adds an overlay at this event, which throws. A released build has neither.
if (document.getElementById('wails-spinner'))
  document.addEventListener('DOMContentLoaded', (event) => event.stopPropagation());

mount(Window, { target: document.body });
