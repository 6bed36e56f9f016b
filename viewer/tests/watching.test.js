import assert from 'node:assert/strict';
import fs from 'node:fs';
import { after, test } from 'node:test';
import { clickMap, example, field, launch, pixels, press, Project, seek, tab, until } from './rig.js';

const browser = await launch();
after(() => browser.close());

const [BLUE, GREEN, PINK] = [
  [0x38, 0xbd, 0xf8],
  [0x4a, 0xde, 0x80],
  [0xf4, 0x72, 0xb6],
];
const column = (page, index) => page.locator(`.grid tbody td:nth-child(${index})`).allTextContents();

test('results play, seek, sort, search and follow, in 2D and in 3D', async (context) => {
  const project = new Project(context);
  const page = await project.replay(browser, example('city'), '--set', 'duration=5min', '--set', 'tracks.format=csv');
  const at = (time) =>
    project
      .read('out/tracks.csv')
      .split('\n')
      .filter((line) => line.startsWith(`${time}.0,`))
      .map((line) => line.split(','));
  await field(page, 'Colour tracks by').selectOption('one colour');
  assert.equal(await pixels(page, BLUE), 0);
  await seek(page, 200);
  await until(
    () => pixels(page, BLUE),
    (count) => count > 300,
  );
  await field(page, 'Colour roads by').selectOption('speed');
  await page.getByText('the limit').waitFor();
  await until(
    () => pixels(page, GREEN, 30),
    (count) => count > 300,
  );
  await field(page, 'Colour roads by').selectOption('one colour');

  await tab(page, 'Entities');
  await page.getByText(`of ${at(200).length}`).waitFor();
  for (let click = 0; click < 2; click++) await page.getByRole('columnheader', { name: 'speed' }).click();
  const [, fastest] = at(200).reduce((best, row) => (Number(row[5]) > Number(best[5]) ? row : best));
  await until(
    () => column(page, 1),
    ([first]) => first === fastest,
  );
  await page.getByRole('cell', { name: fastest, exact: true }).click();
  await press(page, 'Follow');
  await press(page, 'Step');
  await until(
    () => field(page, 'Clock').textContent(),
    (time) => time === '3:21.0',
  );
  const x = Number(at(201).find((row) => row[1] === fastest)[2]);
  await until(
    () => page.locator('.detail td.number').first().textContent(),
    (shown) => Math.abs(shown - x) < 0.06,
  );
  await press(page, 'Close');
  await clickMap(page, 0, 0);
  assert.equal(await page.locator('.detail h3').textContent(), fastest);
  await press(page, 'Chase');
  // Only the sides of a car have this shade.
  await until(
    () =>
      pixels(
        page,
        BLUE.map((value) => 0.72 * value),
        22,
      ),
    (count) => count > 500,
  );

  await press(page, 'Show everything');
  await field(page, 'Search').fill('Kaivokat');
  await field(page, 'Search').press('Enter');
  await page.getByRole('status').getByText('Kaivokatu').waitFor();
  await field(page, 'Search').fill('Kaivokatu');
  await field(page, 'Search').press('Enter');
  await until(
    () => page.locator('.ruler').textContent(),
    (ruler) => ruler === '20 m',
  );
  await field(page, 'Speed').selectOption('100');
  await press(page, 'Play');
  await until(
    () => field(page, 'Clock').textContent(),
    (time) => time === '5:00.0',
  );
});

test('plots, the graph and the summary show a run, and the report stands alone', async (context) => {
  const project = new Project(context);
  const page = await project.replay(browser, example('hazard-warning'), '--set', 'duration=1min');
  await tab(page, 'Plots');
  await page
    .locator('figure', { hasText: 'delivery ratio by distance' })
    .locator('polyline')
    .first()
    .waitFor({ state: 'attached' });
  await field(page, 'Table').selectOption('delivery');
  await field(page, 'Column').selectOption('pairs');
  await field(page, 'Against').selectOption('to');
  await press(page, 'Add plot');
  await page.locator('figure', { hasText: 'delivery: pairs against to' }).getByText('to [m]').waitFor();
  await tab(page, 'Pipeline');
  await page.locator('.box', { hasText: 'traffic · every 500 ms' }).waitFor();
  await tab(page, 'Summary');
  await page.getByText('traffic.overlaps == 0').waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Save report')]);
  project.simbraid('report', 'out');
  assert.equal(fs.readFileSync(await download.path(), 'utf8'), project.read('out/report.html'));
});

test('a bus has a decoded trace, and timelines of its frames and states', async (context) => {
  const pipeline = `{version: 1, extends: ${example('gateway-sleep')}, components: {frames: {type: logger}}, connections: [body.frames -> frames]}`;
  const page = await new Project(context, { 'p.yaml': pipeline }).replay(browser, 'p.yaml');
  await tab(page, 'Buses');
  await seek(page, 2.5);
  await field(page, 'Filter frames').fill('door');
  await page
    .getByRole('row', { name: /0x210 door Door 0[01] Latch = (open|shut)/ })
    .first()
    .waitFor();
  await page.locator('figure', { hasText: 'Frames of each node' }).getByText('mirror').waitFor();
  await page.locator('figure', { hasText: 'States' }).getByText('lamp · nm').waitFor();
});

test("the tutorial's results have its traffic and each car's bus, at an address without its last slash", async (context) => {
  const project = new Project(context);
  project.simbraid('run', example('emergency-brake'), '--out', 'out');
  const page = await project.open(browser, (await project.start('view', 'out')).address.slice(0, -1));
  await seek(page, 27_166);
  await tab(page, 'Entities');
  await page
    .getByRole('cell', { name: /^people/ })
    .first()
    .waitFor();
  await tab(page, 'Buses');
  await page
    .getByRole('row', { name: /0x100.*Doors/ })
    .first()
    .waitFor();
});

test('robots have their sonar beams', async (context) => {
  const pipeline = `{version: 1, extends: ${example('sonar-flock')}, duration: 2s, expect: [], components: {beams: {type: logger}}, connections: [swarm.beams -> beams]}`;
  const page = await new Project(context, { 'p.yaml': pipeline }).replay(browser, 'p.yaml');
  await seek(page, 1);
  const floor = () => pixels(page, [0x20, 0x28, 0x36], 1);
  await page.getByLabel('beams', { exact: true }).uncheck();
  const bare = await until(floor, (count) => count > 100_000);
  await page.getByLabel('beams', { exact: true }).check();
  await until(floor, (count) => count < bare - 3000);
});

test('a new component appears by its ports alone, and text stays text', async (context) => {
  const markup = '<img src=x onerror=alert(1)>';
  const project = new Project(context, {
    'ships.csv': `time,id,x,y,cargo\n0,${markup},0,0,${markup}\n0,b,90,60,ore\n9,${markup},0,0,${markup}\n9,b,90,60,ore\n`,
    'p.yaml': `
version: 1
duration: 9s
components:
  sea: {type: road-map, network: {nodes: {a: {x: -200, y: -100}, b: {x: 200, y: 100}}, roads: {"${markup}": {from: a, to: b}}}}
  ships: {type: replay, file: ships.csv}
  radio: {type: v2v, model: disc, range: 200m, alerts: [{at: 1s, from: b, text: "${markup}", region: {shape: circle, radius: 150m}}]}
  fleet: {type: logger, step: 1s}
  regions: {type: logger}
  alerts: {type: logger}
connections: [ships.table -> fleet, ships.table -> radio.nodes, radio.regions -> regions, radio.alerts -> alerts]`,
  });
  const page = await project.replay(browser, 'p.yaml');
  assert.equal(await pixels(page, PINK, 30), 0);
  await seek(page, 5);
  await until(
    () => pixels(page, PINK, 30),
    (count) => count > 200,
  );
  await field(page, 'Colour fleet by').selectOption('cargo');
  await page.locator('.legend').getByText(markup).waitFor();
  await tab(page, 'Entities');
  await page.getByRole('cell', { name: markup }).first().click();
  assert.equal(await page.locator('.detail h3').textContent(), markup);
  await tab(page, 'Plots');
  await field(page, 'Table').selectOption('fleet');
  await field(page, 'Column').selectOption('cargo');
  await press(page, 'Add plot');
  await page.locator('svg text', { hasText: markup }).waitFor();
  assert.equal(await page.locator('main img').count(), 0);
});

test('a sweep has its means and its runs', async (context) => {
  const sweep = 'sweep: {grid: {rate: [300/h, 900/h, 2700/h]}, seeds: [1, 2]}';
  const components =
    '{town: {type: road-map, grid: {columns: 2, rows: 2}}, demand: {type: random-trips, map: town, rate: $rate}}';
  const project = new Project(context, {
    'p.yaml': `{version: 1, duration: 5min, parameters: {rate: 1/h}, components: ${components}, ${sweep}}`,
  });
  project.simbraid('sweep', 'p.yaml', '--out', 'out');
  const page = await project.open(browser, (await project.start('view', 'out')).address);
  await page.locator('figure', { hasText: 'demand.trips against rate' }).getByText('95% confidence').waitFor();
  await tab(page, 'Tables');
  await field(page, 'Table').selectOption('runs');
  await page.getByText('1 to 6 of 6').waitFor();
});
