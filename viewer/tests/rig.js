// Starts the program in a project of its own, and a headless Chromium that fails a test on any error of the page.

import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { chromium } from 'playwright-core';

export const REPOSITORY = path.resolve(import.meta.dirname, '../..');
const PROGRAM = path.resolve(process.env.SIMBRAID ?? path.join(REPOSITORY, 'target/debug/simbraid'));
const QUIET = ['--disable-quic', '--disable-background-networking', '--disable-component-update', '--disable-sync'];

export function launch(...flags) {
  const places = process.env.PATH.split(path.delimiter).map((folder) => path.join(folder, 'chromium'));
  const executablePath = process.env.CHROMIUM ?? places.find((place) => fs.existsSync(place));
  assert(executablePath, 'put `chromium` on PATH, or name it in CHROMIUM');
  return chromium.launch({
    executablePath,
    args: [...QUIET, ...flags, '--use-angle=swiftshader', '--enable-unsafe-swiftshader'],
  });
}

export class Project {
  folder = fs.mkdtempSync(path.join(os.tmpdir(), 'my études '));
  #children = [];
  #pages = [];
  errors = [];

  /** `test` is a test's context, which cleans up after it. */
  constructor(test, files = {}) {
    for (const [name, text] of Object.entries(files)) {
      fs.mkdirSync(path.dirname(this.path(name)), { recursive: true });
      fs.writeFileSync(this.path(name), text);
    }
    test.after(() => this.close());
  }

  path(name) {
    return path.join(this.folder, name);
  }

  read(name) {
    return fs.readFileSync(this.path(name), 'utf8');
  }

  simbraid(...args) {
    return execFileSync(PROGRAM, args, { cwd: this.folder, encoding: 'utf8' });
  }

  spawn(...args) {
    this.#children.push(spawn(PROGRAM, args, { cwd: this.folder, stdio: ['ignore', 'pipe', 'inherit'] }));
    return this.#children.at(-1);
  }

  /** Gives the address that it prints, and a promise of its exit status. */
  async start(...args) {
    const child = this.spawn(...args);
    const exited = once(child, 'exit').then(([status]) => status);
    const [printed] = await Promise.race([once(child.stdout, 'data'), exited.then(() => assert.fail('it has ended'))]);
    child.stdout.resume();
    return { address: /^Viewer: (\S+)/.exec(printed)[1], exited, child };
  }

  async open(browser, address, viewport = { width: 1100, height: 700 }, prepare = () => {}) {
    const page = await browser.newPage({ viewport });
    this.#pages.push(page);
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => this.errors.push(error.stack));
    page.on('console', (message) => message.type() === 'error' && this.errors.push(message.text()));
    page.on(
      'request',
      (request) => /^(blob:)?http:\/\/127\.0\.0\.1:/.test(request.url()) || this.errors.push(request.url()),
    );
    page.on('dialog', (dialog) =>
      dialog.type() === 'beforeunload' ? dialog.accept() : this.errors.push(dialog.message()),
    );
    await prepare(page);
    await page.goto(address);
    await page.getByRole('tab').first().waitFor();
    return page;
  }

  /** Runs a pipeline, and opens its results. */
  async replay(browser, file, ...args) {
    this.simbraid('run', file, '--out', 'out', ...args);
    return this.open(browser, (await this.start('view', 'out')).address);
  }

  async close() {
    await Promise.all(this.#pages.map((page) => page.close()));
    this.#children.forEach((child) => child.kill('SIGKILL'));
    fs.rmSync(this.folder, { recursive: true, maxRetries: 3 });
    assert.deepEqual(this.errors, []);
  }
}

export const example = (name) => path.join(REPOSITORY, 'pipelines', `${name}.yaml`);
export const tab = (page, name) => page.getByRole('tab', { name, exact: true }).click();
export const press = (page, name) => page.getByRole('button', { name, exact: true }).click();
export const field = (page, name) => page.getByLabel(name, { exact: true });

export function seek(page, time) {
  return field(page, 'Time').evaluate((slider, time) => {
    slider.value = time;
    slider.dispatchEvent(new Event('input'));
  }, time);
}

/** Clicks the map, some pixels right of and below its middle. */
export async function clickMap(page, right, down) {
  const { x, y, width, height } = await page.locator('.stage').boundingBox();
  await page.mouse.click(x + width / 2 + right, y + height / 2 + down);
}

/** Waits until `probe` gives something that `fits`, and gives that. */
export async function until(probe, fits = Boolean) {
  for (const deadline = Date.now() + 60_000; ; await new Promise((resolve) => setTimeout(resolve, 100))) {
    const found = await probe();
    if (fits(found)) return found;
    assert(Date.now() < deadline, `${probe} still gives ${JSON.stringify(found)}`);
  }
}

/** How many pixels of the map, as it is on the screen, have a colour. */
export async function pixels(page, [red, green, blue], tolerance = 12) {
  const picture = (await page.locator('.stage').screenshot()).toString('base64');
  const count = async ([picture, colour, tolerance]) => {
    const bitmap = await createImageBitmap(new Blob([Uint8Array.from(atob(picture), (byte) => byte.charCodeAt(0))]));
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d');
    context.drawImage(bitmap, 0, 0);
    const { data } = context.getImageData(0, 0, bitmap.width, bitmap.height);
    let count = 0;
    for (let at = 0; at < data.length; at += 4)
      count += colour.every((value, it) => Math.abs(data[at + it] - value) <= tolerance);
    return count;
  };
  return page.evaluate(count, [picture, [red, green, blue], tolerance]);
}
