import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { clickMap, example, field, launch, pixels, press, Project, tab, until } from './rig.js';

const browser = await launch();
after(() => browser.close());

const ROAD = `
version: 1
duration: 1h
components:
  town: {type: road-map, grid: {columns: 3, rows: 3, spacing: 300m}}
  traffic: {type: traffic, map: town}
  radio: {type: v2v, map: town}
  tracks: {type: logger, step: 500ms, format: csv}
  alerts: {type: logger, format: csv}
connections: [traffic.vehicles -> tracks, traffic.vehicles -> radio.nodes, radio.alerts -> alerts]
changes:
  - {at: 0s, input: traffic.trips, event: {id: ahead, from: "x=70, y=-2", to: "x=550, y=-2", stops: "x=90, y=-2 for 1h"}}
  - {at: 0s, input: traffic.trips, event: {id: mine, from: "x=20, y=-2", to: "x=550, y=-2"}}
`;

async function begin(context, prepare) {
  const project = new Project(context, { 'p.yaml': ROAD });
  const { address, exited } = await project.start('run', 'p.yaml', '--out', 'out', '--view', '--paused', '--real-time');
  const page = await project.open(browser, address, undefined, prepare);
  await tab(page, 'Entities');
  for (const time of ['0:00.5', '0:01.0']) {
    await press(page, 'Step');
    await until(
      () => field(page, 'Clock').textContent(),
      (clock) => clock === time,
    );
  }
  await page.getByRole('cell', { name: 'mine' }).click();
  return { project, page, exited };
}

/** Stops the run, and checks that its replay gives the same tables. Gives its record. */
async function end(project, page) {
  await press(page, 'Stop');
  await page.getByRole('button', { name: 'Save report' }).waitFor();
  project.simbraid('run', 'out/replay.yaml', '--out', 'again');
  for (const table of ['tracks.csv', 'alerts.csv'])
    assert(project.read(`again/${table}`) === project.read(`out/${table}`), `${table} differs`);
  return JSON.parse(project.read('out/run.json'));
}

test('an alert, a closure and a new setting take effect, and replay exactly', async (context) => {
  const { project, page, exited } = await begin(context);
  await press(page, 'Alert');
  await field(page, 'Message').fill('Ice, "black"');
  await press(page, 'circle');
  await clickMap(page, 0, 0);
  await press(page, 'Send');
  await page.getByText('Finish the region').waitFor();
  await clickMap(page, 150, 0);
  await press(page, 'Send');
  await press(page, 'Pick on the map');
  await clickMap(page, 300, -140);
  await page.getByRole('button', { name: 'Open', exact: true }).waitFor();
  await until(
    () => pixels(page, [0xef, 0x44, 0x44]),
    (count) => count > 100,
  );
  await field(page, 'traffic.speed_factor').fill('0.5');
  await field(page, 'traffic.speed_factor').press('Enter');
  await page.locator('.log').getByText('traffic.speed_factor = 0.5').waitFor();
  await page.locator('.pill', { hasText: 'paused' }).waitFor();
  await press(page, 'Play');
  await page.locator('.pill', { hasText: 'running' }).waitFor();
  await until(
    () => pixels(page, [0xf4, 0x72, 0xb6], 30),
    (count) => count > 200,
  );
  await until(
    () => field(page, 'Clock').textContent(),
    (clock) => clock > '0:04',
  );
  const record = await end(project, page);
  assert.match(project.read('out/alerts.csv'), /,ahead,1,mine,.*"Ice, ""black"""/);
  assert.deepEqual(
    record.pipeline.changes.slice(2).map(({ input }) => input),
    ['radio.send', 'traffic.commands', 'traffic.speed_factor'],
  );
  await page.goto('about:blank');
  assert.equal(await exited, 1, 'a stopped run ends once its page is closed');
});

test('sending an alert ends the corridor that is being drawn', async (context) => {
  const { project, page } = await begin(context);
  await press(page, 'Alert');
  await press(page, 'corridor');
  await clickMap(page, -100, 0);
  await clickMap(page, 100, 0);
  await press(page, 'Send');
  await page.getByText('mine sends the alert').waitFor();
  await press(page, 'Step');
  const { region, points } = (await end(project, page)).pipeline.changes.at(-1).event;
  assert.deepEqual([region, points.length], ['corridor', 4]);
});

test('a car is driven by the keys into another, and by a gamepad away from it', async (context) => {
  const gamepad = (page) => page.addInitScript(() => (navigator.getGamepads = () => [window.pad]));
  const { project, page } = await begin(context, gamepad);
  await press(page, 'Drive');
  await page.locator('.dashboard').getByText('km/h').waitFor();
  await page.keyboard.down('ArrowUp');
  await page.getByText('mine has run into ahead').waitFor();
  await page.keyboard.up('ArrowUp');
  await page.evaluate(() => (window.pad = { connected: true, axes: [0.52, 0], buttons: { 6: { value: 1 } } }));
  await page
    .locator('.dashboard')
    .getByText(/-\d+ km\/h/)
    .waitFor();
  await press(page, 'Leave the car');
  const { components, pipeline } = await end(project, page);
  assert.equal(components.seat.collisions, 1);
  assert.deepEqual(pipeline.changes.at(-2).event, { throttle: -1, steering: -0.5 });
});

test("a bridge's peers are shown", async (context) => {
  const project = new Project(context);
  const { address } = await project.start('run', example('hybrid'), '--out', 'out', '--view', '--paused');
  const page = await project.open(browser, address);
  await tab(page, 'Act');
  await press(page, 'Step');
  await page.getByRole('row', { name: 'connected python' }).waitFor();
  await press(page, 'Play');
  await page.locator('.pill.finished').waitFor();
});
