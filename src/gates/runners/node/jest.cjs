// This is Jest's hook, and through it Jest's reporter and its filter for test files.
'use strict';

const { stripVTControlCharacters } = require('node:util');

const PROGRAM = /\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/;
const NO_RUN = /^(--(version|help|init|listTests|showConfig|clearCache)|-[vh])$/;
const UNRECORDED = /^New snapshot was not written/m;
const STATUSES = { passed: 'passed', pending: 'skipped', todo: 'skipped', disabled: 'skipped', skipped: 'skipped' };

let journal;
let shared;

/** Jest calls this as the filter, and constructs it as the reporter. */
function plugin(files) {
  if (new.target) return { onTestFileResult, onRunComplete };
  const wanted = files.filter((file) => journal.wants(file));
  // Jest 29 reads objects here, and Jest 30 paths.
  return { filtered: [...wanted, ...wanted.map((test) => ({ test }))] };
}

module.exports = plugin;

plugin.attach = (program) => {
  if (!PROGRAM.test(program) || process.argv.some((arg) => NO_RUN.test(arg))) return;
  shared = require('./journal.cjs');
  const hasFilter = process.argv.some((arg) => arg.startsWith('--filter'));
  journal = new shared.Journal('jest', { canSelect: !hasFilter });
  journal.leaveIfElsewhere();
  const restoreFlags = shared.rewriteFlags(journal.replacedFlags('--watch|--watchAll|-b|--(no-)?ci|--updateSnapshot|--update-snapshot|-u'), [
    ...journal.commonFlags(),
    // With this flag Jest writes no snapshot, and without it only those that are missing.
    `--ci=${!journal.isRecording}`,
    ...['--watchAll=false', '--reporters=default', `--reporters=${__filename}`],
    ...(journal.selected ? [`--filter=${__filename}`] : []),
  ]);
  // Jest has read its flags by then. Its configuration, its set-up and its tests must not see ours.
  afterLoading(program, restoreFlags);
};

function afterLoading(file, act) {
  const { prototype } = /** @type {any} */ (require('node:module'));
  const { load } = prototype;
  prototype.load = function (loaded) {
    if (loaded !== file) return load.call(this, loaded);
    prototype.load = load;
    load.call(this, loaded);
    act();
  };
}

function onTestFileResult(_, { testFilePath: file, testResults: tests, testExecError: error, failureMessage }) {
  for (const test of tests) {
    journal.result('test', file, [...test.ancestorTitles, test.title], STATUSES[test.status] ?? symptomOf(test));
  }
  if (error) journal.result('load', file, [], shared.symptom(error.message || error.stack ? error : failureMessage));
  else if (tests.some((test) => test.status === 'pending')) journal.refuseFocus(file);
}

/** A test goes on past a snapshot that is missing, so any other failure says more. */
function symptomOf({ failureMessages, failureDetails = [] }) {
  const texts = failureMessages.map(stripVTControlCharacters);
  const index = Math.max(0, texts.findIndex((text) => !UNRECORDED.test(text)));
  const [text = '', details] = [texts[index], failureDetails[index]];
  const isSnapshot = /^Snapshot name: `/m.test(text);
  // Jest rewords the errors of `node:assert`.
  const assertion = isSnapshot || Boolean(details?.matcherResult) || /^assert[.(]/.test(text);
  const symptom = shared.symptom({ ...Object(details), message: '', stack: failureMessages[index] }, { assertion });
  if (UNRECORDED.test(text)) return shared.lackingSnapshot(symptom, /^Received:\s([^]*?)(\n\s+at |$(?!\n))/m.exec(text)?.[1]);
  return isSnapshot ? { ...symptom, presumed: 'snapshot_differs' } : symptom;
}

function onRunComplete(_, { wasInterrupted }) {
  if (!wasInterrupted) journal.write('end');
}
