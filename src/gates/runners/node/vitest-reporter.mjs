// Vitest takes a reporter only as an ES module, and would evaluate an imported one a second time.
export default globalThis[Symbol.for('auto-loop.vitest')];
