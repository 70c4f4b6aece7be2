import { mount } from 'svelte';
import './lib/nonce.ts';
import './theme.css';
import './controls.css';
import Window from './frame/Window.svelte';

mount(Window, { target: document.body });
