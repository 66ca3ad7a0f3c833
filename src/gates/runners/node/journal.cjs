// The JavaScript runners share this: the journal that auto-loop reads, and errors put into words.
'use strict';

// These are taken now, because tests may replace them.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require('node:fs');
const { stringify } = JSON;
const path = require('node:path');

const LONGEST_TEXT = 8000;
const FRAME = /^\s+at (?:.*?\()?(?:async )?(?:file:\/\/)?(.+?):(\d+):\d+\)?(?: \{)?$/;
const FOCUS = /^\s*(?:(?:describe|suite|it|test)(?:\.\w+)*\.only\b|f(?:it|describe)[.(])/;

const real = (file) => (existsSync(file) ? realpathSync(file) : path.resolve(file));

function clip(text) {
  const half = LONGEST_TEXT / 2;
  return text.length <= LONGEST_TEXT ? text : `${text.slice(0, half)}\n[…]\n${text.slice(-half)}`;
}

/** Each event is written at once, so that it survives a hard exit. */
class Journal {
  /** Takes the run for this process: whatever its tests start will not see auto-loop. */
  constructor(runner, { canSelect = true } = {}) {
    const { AUTO_LOOP_RECORDS: records, AUTO_LOOP_CHECK: check } = process.env;
    leaveEnvironment();
    const folder = String(records ?? check);
    const listed = (name) => existsSync(path.join(folder, name)) && readFileSync(path.join(folder, name), 'utf8').split('\n');
    const selected = canSelect && listed('selected');
    this.selected = selected && new Set(selected);
    /** A check is judged by its exit code, so finding no tests must fail it as usual. */
    this.isCheck = !records;
    const spared = listed('recording');
    this.isRecording = Boolean(spared);
    this.spared = spared ? spared.filter(Boolean) : [];
    this.fd = openSync(path.join(folder, `${runner}.${process.pid}.${process.hrtime.bigint()}`), 'wx');
    this.write('start', { narrowed: Boolean(this.selected), runtime: process.versions.node });
  }

  /** Ends a runner that a workspace has started in a package with none of the selected files. */
  leaveIfElsewhere() {
    const files = [...(this.selected || [])].filter(Boolean);
    if (files.length === 0 || !files.every(isTestedElsewhere)) return;
    this.write('end');
    process.exit(0);
  }

  wants(file) {
    return !this.selected || this.selected.has(real(file));
  }

  /** Returns the flags that Jest and Vitest share. */
  commonFlags() {
    const escaped = this.spared.map((name) => name.replace(/[^\w\s>]/g, (sign) => (sign < '\x7f' ? `\\${sign}` : sign)));
    const names = escaped.join('|').replaceAll(' > ', '(?: > | )');
    return ['--bail=0', ...(this.isCheck ? [] : ['--passWithNoTests']), ...(names ? [`--testNamePattern=^(?! ?(?:${names})$)`] : [])];
  }

  /** Returns a pattern for `flags` and the common ones, which ours replace. */
  replacedFlags(flags) {
    return new RegExp(`^(${flags}|--bail${this.isCheck ? '' : '|--passWithNoTests'})(=|$)`);
  }

  write(event, fields) {
    // Half a surrogate pair is not valid in UTF-8 JSON; a trip through a buffer replaces it.
    const mended = (_, value) => (typeof value === 'string' ? Buffer.from(value).toString() : value);
    writeSync(this.fd, `${stringify({ event, ...fields }, mended)}\n`);
  }

  /** `status` is 'passed', 'skipped' or the symptom of a failure. */
  result(unit, file, titles, status) {
    const name = clip(titles.join(' > '));
    status = typeof status === 'string' ? status : { failed: status };
    this.write('result', { unit, file: file ? real(file) : null, name, status });
  }

  /** Call it for a file in which tests were left out. */
  refuseFocus(file) {
    const line = readFileSync(file, 'utf8').split('\n').findIndex((text) => FOCUS.test(text)) + 1;
    if (line === 0) return;
    const message = `${real(file)}:${line}: a focused test (.only) keeps other tests from running`;
    this.result('load', file, [], { message, assertion: true, presumed: 'broken' });
  }
}

/** Takes out of the environment what was put there for Node.js. */
function leaveEnvironment() {
  const { env } = process;
  const options = env.NODE_OPTIONS?.replaceAll(String(env.AUTO_LOOP_NODE_PRELOAD), '').trim();
  if (options) env.NODE_OPTIONS = options;
  else delete env.NODE_OPTIONS;
  for (const name of ['RECORDS', 'CHECK', 'NODE_PRELOAD', 'NODE_HOOKS']) delete env[`AUTO_LOOP_${name}`];
}

/** Tells whether `file` is in a package beside this one, with its own script of the name that is running. */
function isTestedElsewhere(file) {
  const here = process.cwd() + path.sep;
  if (file.startsWith(here) || process.argv.some((arg) => arg.includes('..'))) return false;
  for (let folder = path.dirname(file); !here.startsWith(path.join(folder, path.sep)); folder = path.dirname(folder)) {
    const manifest = path.join(folder, 'package.json');
    if (!existsSync(manifest)) continue;
    try {
      return Boolean(JSON.parse(readFileSync(manifest, 'utf8')).scripts?.[process.env.npm_lifecycle_event ?? '']);
    } catch {
      return false;
    }
  }
  return false;
}

function causes(error) {
  const chain = [];
  for (; error != null && chain.length < 10; error = error.cause ?? error.errors?.[0]) chain.push(error);
  return chain;
}

/** Splits an error into its words and its frames. Runners hand over errors, objects or text. */
function split(error) {
  const { name = 'Error', message = '', stack } = Object(error);
  let text = typeof error === 'object' ? String(stack ?? '') : String(error);
  if (!text.includes(message)) text = `${name}: ${message}\n${text}`;
  const lines = clip(text).split('\n');
  const frames = lines.map((line) => FRAME.exec(line)).filter(Boolean);
  const words = lines.filter((line) => !/^\s+at /.test(line)).join('\n').trim();
  return { words, frames: frames.map(([, file, line]) => ({ file: unescapePath(file), line: Number(line) })) };
}

const unescapePath = (file) => (existsSync(file) ? file : require('node:querystring').unescape(file));

function symptom(error, fields) {
  const chain = causes(error ?? 'the test failed with no error').map(split);
  const words = clip(chain.map((link) => link.words).join('\ncaused by '));
  const frames = chain.reverse().flatMap((link) => link.frames).slice(0, 40);
  const places = frames
    .filter(({ file }) => !file.startsWith('node:') && !file.includes('node_modules') && !file.startsWith(__dirname))
    .map(({ file, line }) => `\n    at ${file}:${line}`);
  const assertion = /^Assertion/.test(error?.name) || Boolean(error?.matcherResult);
  return { message: words + [...new Set(places)].slice(0, 4).join(''), error: words, frames, assertion, ...fields };
}

/** Returns `found` as the symptom of a test whose snapshot has not been recorded. */
function lackingSnapshot(found, received) {
  const places = found.message.split('\n').filter((line) => FRAME.test(`${line}:0`));
  return { ...found, message: [clip(`Received: ${received}`), ...places].join('\n'), presumed: 'no_snapshot' };
}

/** The syntax error of an ES module does not say where it is, but `node --check` does. */
function located(error, file) {
  if (!String(error?.stack).startsWith('SyntaxError') || !/\.m?js$/.test(file)) return error;
  const check = require('node:child_process').spawnSync(process.execPath, ['--check', file]);
  if (check.status === 0) return `${error}, in a module that ${path.basename(file)} imports`;
  return String(check.stderr).replace(/Node\.js v.*/, '');
}

/** Puts `added` in place of the flags that match `dropped`, before any `--`. Returns a function that undoes it. */
function rewriteFlags(dropped, added) {
  const typed = [...process.argv];
  const args = process.argv.splice(2);
  const rest = args.includes('--') ? args.splice(args.indexOf('--')) : [];
  const isValue = (arg, index) => /^(\d+|true|false)$/.test(arg) && dropped.test(args[index - 1] ?? '');
  process.argv.push(...args.filter((arg, index) => !dropped.test(arg) && !isValue(arg, index)), ...added, ...rest);
  return () => process.argv.splice(0, Infinity, ...typed);
}

module.exports = { Journal, lackingSnapshot, located, rewriteFlags, symptom };
