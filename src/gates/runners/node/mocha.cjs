// This is Mocha's hook. It listens to the run, so the user's own reporter stays.
'use strict';

const fs = require('node:fs');
const path = require('node:path');
const { setTimeout } = require('node:timers');

const PROGRAM = /^(.*\/mocha)\/(bin\/_?mocha(\.c?js)?|lib\/cli\/cli\.c?js)$/;
const WATCH = /^(--watch|-w)(=|$)/;
const HAS_TESTS = /(?<![.\w])x?(describe|context|suite|it|specify|test)(\.\w+)?\s*\(/;
const SETTINGS = /^(\.mocharc|package\.json)/;

/** A run that something keeps alive is ended this long after its last test. */
const LINGERING_MS = 200;

exports.attach = (program) => {
  const home = PROGRAM.exec(program)?.[1];
  if (!home) return;
  const shared = require('./journal.cjs');
  const restoreFlags = shared.rewriteFlags(WATCH, mayWatch() ? ['--no-watch'] : []);
  const exported = require(home);
  const { prototype } = exported.Mocha ?? exported.default ?? exported;

  // Mocha may hand over to a second process, so the run is only taken when it is about to begin.
  let journal;
  let loadFailed = false;
  const begin = (mocha) => {
    if (journal) return;
    restoreFlags();
    journal = new shared.Journal('mocha');
    const loadedFirst = [mocha.options.file ?? []].flat().map((file) => path.resolve(file));
    mocha.files = mocha.files.filter((file) => journal.wants(file) || loadedFirst.includes(file) || isSetUp(file));
    mocha.bail(false);
  };

  // Files load one at a time, since Mocha gives up on all at the first that does not.
  const { loadFilesAsync, run } = prototype;
  prototype.loadFilesAsync = async function (...args) {
    begin(this);
    const { files } = this;
    for (const file of files) {
      this.files = [file];
      await loadFilesAsync.apply(this, args).catch((error) => {
        console.error(error);
        loadFailed = true;
        journal.result('load', file, [], shared.symptom(shared.located(error, file)));
      });
    }
    this.files = files;
  };

  prototype.run = function (done) {
    begin(this);
    if (this.suite.hasOnly()) this.files.forEach((file) => journal.refuseFocus(file));
    const runner = run.call(this, (failures) => {
      done?.(failures || Number(loadFailed));
      setTimeout(() => process.exit(), LINGERING_MS).unref();
    });
    const report = (test, status) => journal.result('test', test.file ?? test.parent?.file, test.titlePath(), status);
    runner.on('pass', (test) => report(test, 'passed'));
    runner.on('pending', (test) => report(test, 'skipped'));
    runner.on('fail', (test, error) => report(test, shared.symptom(error)));
    runner.on('end', () => journal.write('end'));
    return runner;
  };

  // With no test files, Mocha only prints this and exits.
  const { error: print } = console;
  console.error = (...words) => {
    if (!journal && String(words[0]).includes('No test files found')) {
      journal = new shared.Journal('mocha');
      journal.write('nothing_found');
    }
    print(...words);
  };
};

/** Tests may see any flag that is added, so Mocha is told not to watch only where it might. */
function mayWatch() {
  const files = fs.readdirSync('.', { withFileTypes: true }).filter((file) => file.isFile() && SETTINGS.test(file.name));
  const isSet = files.some(({ name }) => /\bwatch['"]?\s*:\s*true/.test(fs.readFileSync(name, 'utf8')));
  return isSet || process.argv.some((arg) => WATCH.test(arg));
}

/** Root hooks apply to every file, and a file with no tests is there for the others' sake. */
function isSetUp(file) {
  const text = fs.readFileSync(file, 'utf8');
  return /^(before|after)(Each)?\(/m.test(text) || !HAS_TESTS.test(text);
}
