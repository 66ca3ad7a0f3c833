// Reports the results of `node:test` from inside each test file's process. A reporter would sit in
// the parent, where it clashes with the user's own, and where a file that exits early has passed.
'use strict';

const fs = require('node:fs');
const { Readable } = require('node:stream');

exports.attach = (program) => {
  const isChild = 'NODE_TEST_CONTEXT' in process.env;
  let file = isChild ? new TestFile(program, { canSelect: true }) : undefined;
  if (file && !file.journal.wants(program)) {
    file.isFinished = true;
    process.exit(0);
  }

  const { push } = Readable.prototype;
  let events;
  Readable.prototype.push = function (event, encoding) {
    if (!events && this.constructor.name === 'TestsStream') {
      events = this;
      // A process whose tests are files leaves the reporting to them.
      const isolates = process.execArgv.includes('--test') && !/isolation[= ]none/.test(process.execArgv.join(' '));
      const runsFiles = isolates || (/\.[cm]?[jt]sx?$/.test(event?.data?.name) && fs.existsSync(event.data.name));
      if (!file && !runsFiles && process.env.AUTO_LOOP_RECORDS) file = new TestFile(program, { canSelect: false });
    }
    if (this === events && event) file?.hear(event);
    return push.call(this, event, encoding);
  };
};

class TestFile {
  titles = [];
  failures = 0;
  crash;

  constructor(file, options) {
    this.shared = require('./journal.cjs');
    this.file = file;
    this.journal = new this.shared.Journal('node', options);
    process.on('uncaughtExceptionMonitor', (error) => (this.crash ??= { error }));
    process.on('beforeExit', () => (this.isDrained = true));
    process.on('exit', (code) => this.close(code));
  }

  hear({ type, data }) {
    this.hasTests = true;
    if (type === 'test:dequeue') this.journal.write('running', { name: String(data.name) });
    if (type === 'test:start') this.titles.splice(data.nesting, Infinity, data.name);
    if (type === 'test:plan' && data.nesting === 0) this.isFinished = true;
    if (type !== 'test:pass' && type !== 'test:fail') return;

    const { error, type: kind } = data.details;
    const isSkipped = [data.skip, data.todo].some((mark) => mark !== undefined && mark !== false);
    const failedByItself = type === 'test:fail' && error.failureType !== 'subtestsFailed';
    if (kind === 'suite' && !failedByItself && !isSkipped) return;
    let status = isSkipped ? 'skipped' : 'passed';
    if (type === 'test:fail' && !isSkipped) {
      status = this.shared.symptom(error.cause ?? error);
      this.failures += 1;
    }
    const file = process.execArgv.includes('--test') ? data.file : this.file;
    this.journal.result('test', file, [...this.titles.slice(0, data.nesting), data.name], status);
  }

  close(code) {
    if (this.crash && this.failures === 0) {
      const symptom = this.shared.symptom(this.shared.located(this.crash.error, this.file));
      this.journal.result(symptom.assertion ? 'test' : 'load', this.file, [], symptom);
    } else if (!this.hasTests && this.isDrained && code === 0 && this.isScriptOfAssertions()) {
      this.journal.result('test', this.file, [], 'passed');
    }
    if (this.isFinished || (!this.hasTests && (this.isDrained || this.crash))) this.journal.write('end');
  }

  /** Node.js counts every file as a test, but a support file, or an empty one, proves nothing. */
  isScriptOfAssertions() {
    const source = fs.readFileSync(this.file, 'utf8');
    return /\b(assert|expect)[.(]/.test(source) && !/node:test|\bexports?\b/.test(source);
  }
}
