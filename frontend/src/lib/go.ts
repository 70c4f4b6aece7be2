// Everything that the page can ask of Go. `make desktop-frontend` generates wailsjs from app/desktop.
import './bridge.ts';

export * as App from '../../wailsjs/go/desktop/App';
export * as Auth from '../../wailsjs/go/desktop/Auth';
export * as Clients from '../../wailsjs/go/desktop/Clients';
export * as History from '../../wailsjs/go/desktop/History';
export * as Hooks from '../../wailsjs/go/desktop/Hooks';
export * as Logs from '../../wailsjs/go/desktop/Logs';
export * as Registry from '../../wailsjs/go/desktop/Registry';
export * as Settings from '../../wailsjs/go/desktop/Settings';
export * as Tools from '../../wailsjs/go/desktop/Tools';
export * as Upstreams from '../../wailsjs/go/desktop/Upstreams';
export { ClipboardSetText, EventsOn, OnFileDrop } from '../../wailsjs/runtime/runtime';
export type {
  audit,
  auth,
  clients,
  confine,
  desktop,
  health,
  hooks,
  ops,
  recipe,
  tools,
} from '../../wailsjs/go/models';
