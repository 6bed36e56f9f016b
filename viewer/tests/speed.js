// Measures the viewer: `SIMBRAID=../target/release/simbraid node tests/speed.js [seeking] [drawing] [watching]`.

import { once } from 'node:events';
import fs from 'node:fs';
import { example, launch, press, Project } from './rig.js';

// Without a GPU, painting the pixels would take the cores from what is measured.
const browser = await launch('--disable-gl-drawing-for-tests');
const project = new Project({ after() {} });
const sorted = (values) => values.toSorted((a, b) => a - b);
const median = (values) => sorted(values)[values.length >> 1];

async function ask(address, name, request = null) {
  return (await fetch(`${address}api/${name}`, { method: 'POST', body: JSON.stringify(request) })).arrayBuffer();
}

async function timed(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** In milliseconds, of the threads that are still there. */
function cpuTime({ pid }) {
  const ofThread = (thread) => parseInt(fs.readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'utf8')) / 1e6;
  return fs.readdirSync(`/proc/${pid}/task`).reduce((sum, thread) => sum + ofThread(thread), 0);
}

function roam(cars, side, seconds, format) {
  const components = {
    town: { type: 'road-map', grid: { columns: side, rows: side } },
    cars: { type: 'mobility', map: 'town', step: '1s', groups: [{ count: cars }] },
    tracks: { type: 'logger', step: '1s', format },
  };
  const pipeline = { version: 1, duration: seconds, components, connections: ['cars.vehicles -> tracks'] };
  fs.writeFileSync(project.path('p.yaml'), JSON.stringify(pipeline));
  project.simbraid('run', 'p.yaml', '--out', 'out', '--overwrite');
}

/** From the program's start to the first frame, and then to frames at scattered times. */
async function seeking() {
  for (const [format, seconds] of ['parquet', 'csv'].flatMap((format) => [
    [format, 100],
    [format, 10_000],
  ])) {
    roam(1000, 20, seconds, format);
    const [opens, seeks, cpus] = [[], [], []];
    for (let round = 0; round < 15; round++) {
      let served;
      const frame = (time) => ask(served.address, 'frame', { source: 'tracks', time, colour: 'speed' });
      const open = async () => {
        served = await project.start('view', 'out');
        await Promise.all([ask(served.address, 'describe'), ask(served.address, 'scenery'), frame(0)]);
      };
      opens.push(await timed(open));
      // A new process has nothing cached of that time.
      const before = cpuTime(served.child);
      seeks.push(await timed(() => frame(seconds * (0.3 + 0.6 * ((round * 0.618) % 1)))));
      cpus.push([before, cpuTime(served.child) - before]);
      served.child.kill('SIGKILL');
    }
    const both = (walls, part) =>
      `${median(walls).toFixed(1)} ms (CPU ${median(cpus.map((it) => it[part])).toFixed(1)})`;
    const size = (fs.statSync(project.path(`out/tracks.${format}`)).size / 1e6).toFixed(1);
    console.log(
      `${1000 * seconds} rows, ${size} MB of ${format}: opens in ${both(opens, 0)}, seeks in ${both(seeks, 1)}`,
    );
  }
}

/** The page's script time while it plays 50,000 vehicles, with that for taking in new samples. */
async function drawing() {
  roam(50_000, 60, 30, 'parquet');
  const measure = (page) =>
    page.addInitScript(() => {
      const request = requestAnimationFrame;
      window.frameTimes = [];
      window.requestAnimationFrame = (draw) =>
        request((now) => {
          const began = performance.now();
          draw(now);
          window.frameTimes.push(performance.now() - began);
        });
    });
  const { address, child } = await project.start('view', 'out');
  const page = await project.open(browser, address, { width: 1360, height: 820 }, measure);
  const tools = await page.context().newCDPSession(page);
  await tools.send('Performance.enable', { timeDomain: 'threadTicks' });
  const scripting = async () =>
    (await tools.send('Performance.getMetrics')).metrics.find(({ name }) => name === 'ScriptDuration').value;
  await page.locator('.ramp').waitFor();
  await press(page, 'Play');
  const [before] = await Promise.all([scripting(), page.evaluate(() => (window.frameTimes = []))]);
  await page.waitForTimeout(10_000);
  const [after, times] = await Promise.all([scripting(), page.evaluate(() => window.frameTimes)]);
  const high = sorted(times)[Math.floor(0.95 * times.length)];
  console.log(
    `50,000 vehicles: ${((1000 * (after - before)) / times.length).toFixed(2)} ms of script for each of ${times.length} frames; by the wall clock, 95% take up to ${high.toFixed(1)} ms`,
  );

  await page.close();
  child.kill('SIGKILL');
}

/** Asks for what the map's page does at full speed, until the run is over. A browser here would compete for the cores. */
async function watch(address) {
  const json = async (name) => JSON.parse(Buffer.from(await ask(address, name))).value;
  const sources = (await json('describe')).run.sources.filter(({ minor }) => !minor);
  const withRole = (...roles) => sources.filter(({ role }) => roles.includes(role)).map(({ name }) => name);
  await ask(address, 'command', 'play');
  for (let live; (live = (await json('status')).live); await new Promise((resolve) => setTimeout(resolve, 100))) {
    const { time } = live;
    await Promise.all([
      ...withRole('bodies', 'driven').map((source) =>
        ask(address, 'frame', { source, time, colour: 'x', reached: true }),
      ),
      ...withRole('regions', 'collisions').map((source) => ask(address, 'rows', { source, time, limit: 100 })),
    ]);
  }
}

/** A run at full speed on one thread, alone and watched: the wall time, and the whole process's CPU time. */
async function watching() {
  const grid = `{version: 1, duration: 35min, connections: [demand.trips -> traffic.trips], components: {
    town: {type: road-map, grid: {columns: 30, rows: 30}}, traffic: {type: traffic, map: town},
    demand: {type: random-trips, map: town, rate: 30000/h}}}`;
  fs.writeFileSync(project.path('grid.yaml'), grid);
  const radio = [example('hazard-warning'), '--set', 'equipped=1', '--set', 'duration=15min'];
  for (const [name, ...args] of [
    ['traffic', 'grid.yaml'],
    ['radio', ...radio],
  ]) {
    const [common, walls, cpus] = [['run', ...args, '--threads', '1', '--out', 'out', '--overwrite'], [], []];
    for (let round = 0; round < 7; round++) {
      const plain = await cost(project.spawn(...common), async () => {});
      const { address, child } = await project.start(...common, '--view', '--paused');
      const watched = await cost(child, () => watch(address));
      child.kill('SIGKILL');
      walls.push(watched.wall / plain.running);
      cpus.push(watched.cpu / plain.cpu);
    }
    const listed = (ratios) =>
      `${median(ratios).toFixed(3)} (${sorted(ratios)
        .map((ratio) => ratio.toFixed(2))
        .join(' ')})`;
    console.log(`${name}: watched over alone, wall time ${listed(walls)}, CPU time ${listed(cpus)}`);
  }
}

/** Until the summary is printed. */
async function cost(child, accompany) {
  let cpu = 0;
  const look = () => {
    if (child.exitCode !== null) return;
    const fields = fs.readFileSync(`/proc/${child.pid}/stat`, 'utf8').split(' ');
    cpu = Math.max(cpu, Number(fields[13]) + Number(fields[14]));
  };
  const timer = setInterval(look, 10);
  const [wall] = await Promise.all([timed(() => once(child.stdout, 'data')), accompany()]);
  clearInterval(timer);
  return { cpu, wall: wall / 1000, running: JSON.parse(project.read('out/run.json')).timing.running };
}

try {
  for (const [name, measure] of Object.entries({ seeking, drawing, watching })) {
    if (process.argv.length === 2 || process.argv.includes(name)) await measure();
  }
} finally {
  await project.close();
  await browser.close();
}
