type Method = (...args: unknown[]) => Promise<unknown>;

// The generated bindings call window.go.desktop.TAB.METHOD. Go binds only its Bridge, so each is led there.
const { go } = window as unknown as { go: { desktop: { Bridge: { Call: Method } } } };
const { Call } = go.desktop.Bridge;
const methodsOf = (tab: string) =>
  new Proxy(
    {},
    {
      get:
        (_, method: string): Method =>
        (...args) =>
          Call(`${tab}.${method}`, args),
    },
  );
go.desktop = new Proxy(go.desktop, { get: (_, tab: string) => methodsOf(tab) });

export {};
