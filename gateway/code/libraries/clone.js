globalThis.structuredClone = function structuredClone(original) {
  const copies = new Map();
  function copy(value) {
    if (typeof value === "function" || typeof value === "symbol" || value instanceof Promise) {
      throw new TypeError(`${String(value)} could not be cloned`);
    }
    if (typeof value !== "object" || value === null) return value;
    if (copies.has(value)) return copies.get(value);
    if (value instanceof Date || value instanceof RegExp) return new value.constructor(value);
    if (value instanceof Error) return new value.constructor(value.message);
    if (value instanceof ArrayBuffer || ArrayBuffer.isView(value)) return value.slice();
    const Kind = [Map, Set, Array, Object].find(kind => value instanceof kind) ?? Object;
    const twin = Kind === Array ? new Array(value.length) : new Kind();
    copies.set(value, twin);
    if (Kind === Map) value.forEach((item, key) => twin.set(copy(key), copy(item)));
    if (Kind === Set) value.forEach(item => twin.add(copy(item)));
    for (const [key, item] of Object.entries(value)) {
      Object.defineProperty(twin, key, { value: copy(item), writable: true, enumerable: true, configurable: true });
    }
    return twin;
  }
  return copy(original);
};
