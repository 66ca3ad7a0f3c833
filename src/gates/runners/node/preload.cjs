// Runs first in every Node.js that a gate starts, and lets each runner's hook see if it is its turn.
'use strict';

const path = require('node:path');
const { env } = process;
const isInProject = () => (process.cwd() + path.sep).startsWith(env.AUTO_LOOP_ROOT + path.sep);

if ((env.AUTO_LOOP_RECORDS || env.AUTO_LOOP_CHECK) && isInProject() && require('node:worker_threads').isMainThread) {
  // The shim took itself off the path. A script that npm starts may need it again.
  const shim = path.join(__dirname, '..', 'shims', 'node');
  if (!env.PATH?.includes(shim)) env.PATH = shim + path.delimiter + env.PATH;

  let program = process.argv[1] ?? '';
  try {
    program = require('node:fs').realpathSync(program);
  } catch {
    // Node.js will say so itself.
  }
  for (const hook of env.AUTO_LOOP_NODE_HOOKS?.split(' ') ?? []) require(`./${hook}`).attach(program);
}
