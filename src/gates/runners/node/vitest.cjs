// This is Vitest's hook and reporter.
'use strict';

const NO_RUN = /^(--(version|help)|-[vh])$/;
// These are verbs only in the first place. Later they name a project or filter the files.
const OTHER_VERBS = ['list', 'bench', 'init'];
// Vitest loads a reporter's file through Vite, which refuses some folders. It leaves a data URL to Node.js.
const REPORTER = 'data:text/javascript,export default globalThis[Symbol.for(`auto-loop.vitest`)]';

let journal;
let shared;
let restoreFlags;

exports.attach = (program) => {
  if (!program.endsWith('/vitest/vitest.mjs') || process.argv.some((arg) => NO_RUN.test(arg))) return;
  if (OTHER_VERBS.includes(process.argv[2])) return;
  shared = require('./journal.cjs');
  journal = new shared.Journal('vitest');
  journal.leaveIfElsewhere();
  globalThis[Symbol.for('auto-loop.vitest')] = Reporter;
  const usual = process.argv.some((arg) => arg.startsWith('--reporter')) ? [] : ['--reporter=default'];
  const ours = ['--run', ...journal.commonFlags(), ...usual, `--reporter=${REPORTER}`];
  restoreFlags = shared.rewriteFlags(journal.replacedFlags('--watch|--run|-w'), ours);
  if (['watch', 'dev'].includes(process.argv[2])) process.argv[2] = 'run';
};

class Reporter {
  onInit({ config: { sequence, snapshotOptions } }) {
    restoreFlags();
    // Vitest writes snapshots only for 'new' and 'all'. For 'none' it would also fail obsolete ones.
    snapshotOptions.updateSnapshot = journal.isRecording ? 'new' : 'never';
    if (!journal.selected) return;
    // Filters on the command line add to the user's own; the sequencer can only take files away.
    sequence.sequencer = class extends sequence.sequencer {
      sort(files) {
        return super.sort(files.filter((file) => journal.wants(file.moduleId ?? file[1])));
      }
    };
  }

  onTestRunEnd(modules, errors, reason) {
    if (reason !== 'interrupted') this.onFinished(modules.map((module) => module.task), errors);
  }

  /** Vitest 2 calls only this, Vitest 4 only the above, and Vitest 3 both. */
  onFinished(files = [], errors = []) {
    if (this.isFinished) return;
    this.isFinished = true;
    for (const file of files.filter(({ filepath }) => journal.wants(filepath))) {
      const [error] = file.result?.errors ?? [];
      if (error) journal.result('load', file.filepath, [], symptomOf(error));
      if (file.tasks.flatMap((task) => report(task, file.filepath, [])).includes('skipped')) {
        journal.refuseFocus(file.filepath);
      }
    }
    for (const error of errors) journal.result('command', null, ['unhandled error'], symptomOf(error));
    journal.write('end');
  }
}

/** Returns the status of each test below `task`. */
function report(task, file, parents) {
  const titles = [...parents, task.name];
  const { state, errors: [error] = [] } = task.result ?? {};
  if (task.tasks) {
    if (error) journal.result('test', file, titles, symptomOf(error));
    return task.tasks.flatMap((child) => report(child, file, titles));
  }
  const status = state === 'fail' ? symptomOf(error) : state === 'pass' ? 'passed' : 'skipped';
  journal.result('test', file, titles, status);
  return [status];
}

function symptomOf(error) {
  const symptom = shared.symptom(error);
  const file = error?.loc?.file ?? error?.id;
  if (file) symptom.frames.unshift({ file, line: error.loc?.line ?? 0 });
  const place = file ? `${file}:${error.loc?.line ?? 1}` : undefined;
  symptom.message = [symptom.message, place, error?.diff?.slice(0, 4000)].filter(Boolean).join('\n');
  if (!/^Snapshot `[^]*` mismatched$/.test(error?.message)) return symptom;
  symptom.assertion = true;
  return error.diff ? { ...symptom, presumed: 'snapshot_differs' } : shared.lackingSnapshot(symptom, error.actual);
}
