// This is Jest's hook, and through it Jest's reporter and its filter for test files.
'use strict';

const { stripVTControlCharacters } = require('node:util');

const PROGRAM = /\/(jest(-cli)?\/bin\/jest|react-scripts\/scripts\/test)\.js$/;
const NO_RUN = /^(--(version|help|init|listTests|showConfig|clearCache)|-[vh])$/;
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
  shared.rewriteFlags(/^(--(watch|watchAll|bail|passWithNoTests)|-b)(=|$)/, [
    ...['--watchAll=false', '--bail=0', '--passWithNoTests', '--reporters=default', `--reporters=${__filename}`],
    ...(journal.selected ? [`--filter=${__filename}`] : []),
  ]);
};

function onTestFileResult(_, { testFilePath: file, testResults: tests, testExecError: error, failureMessage }) {
  for (const test of tests) {
    journal.result('test', file, [...test.ancestorTitles, test.title], STATUSES[test.status] ?? symptomOf(test));
  }
  if (error) journal.result('load', file, [], shared.symptom(error.message || error.stack ? error : failureMessage));
  else if (tests.some((test) => test.status === 'pending')) journal.refuseFocus(file);
}

function symptomOf({ failureMessages: [stack], failureDetails: [details] = [] }) {
  // Jest rewords the errors of `node:assert`.
  const assertion = Boolean(details?.matcherResult) || /^assert[.(]/.test(stripVTControlCharacters(stack));
  return shared.symptom({ ...Object(details), message: '', stack }, { assertion });
}

function onRunComplete(_, { wasInterrupted }) {
  if (!wasInterrupted) journal.write('end');
}
