import assert from 'node:assert/strict';
import { after, test } from 'node:test';
import { clickMap, field, launch, press, Project, tab, until } from './rig.js';

const browser = await launch();
after(() => browser.close());

const STUDY = `# My study.
version: 1
duration: 20s  # short

components:
  # The streets.
  town:    {type: road-map, grid: {columns: 3, rows: 3}}
  demand:  {type: random-trips, map: town, rate: 3600/h}
  traffic: {type: traffic, map: town, step: 500ms}  # the heart
  spare:   {type: logger}

connections:
  - demand.trips -> traffic.trips  # first
  - traffic.arrivals -> spare
`;

async function edit(context, text, others = {}) {
  const project = new Project(context, { 'p.yaml': text, ...others });
  const page = await project.open(browser, (await project.start('view', 'p.yaml')).address, {
    width: 1400,
    height: 800,
  });
  const save = async () => {
    await press(page, 'Save');
    await page.getByText('Saved, no errors', { exact: true }).waitFor();
    return project.read('p.yaml');
  };
  const add = async (type, name) => {
    await press(page, '+ Add a component');
    await field(page, 'Type of the new component').selectOption(type);
    await field(page, 'Name of the new component').fill(name);
    await press(page, 'Add');
    await page.getByRole('heading', { name, exact: true }).waitFor();
  };
  return { project, page, save, add };
}

test('forms show help and errors, and saving changes only what was edited', async (context) => {
  const { project, page, save, add } = await edit(context, STUDY);
  await press(page, 'traffic');
  await page.getByText('The time between updates of the vehicles').waitFor();
  await field(page, 'traffic.step').fill('3kg');
  await page
    .locator('.field', { has: field(page, 'traffic.step') })
    .locator('.faults')
    .getByText('3kg')
    .waitFor();
  assert(await page.getByRole('button', { name: 'Save and run' }).isDisabled());
  await field(page, 'traffic.step').fill('250ms');
  await field(page, 'traffic.model').selectOption('idm');
  assert.equal(await save(), STUDY.replace('500ms', '250ms, model: idm'));

  await press(page, 'demand');
  await press(page, 'Copy');
  await page.getByRole('heading', { name: 'demand2' }).waitFor();
  await press(page, 'Undo');
  await until(
    () => page.getByRole('button', { name: 'demand2' }).count(),
    (count) => count === 0,
  );
  await press(page, 'spare');
  await press(page, 'Remove');
  await add('logger', 'tracks');
  await page.getByRole('alert').getByText('nothing is connected').waitFor();
  await field(page, 'From').selectOption('traffic.vehicles');
  await press(page, 'Connect');
  const expected = STUDY.replace('500ms', '250ms, model: idm')
    .replace('spare:   {', 'tracks: {')
    .replace('arrivals -> spare', 'vehicles -> tracks');
  assert.equal(await save(), expected);

  await tab(page, 'YAML');
  await field(page, 'YAML').fill(expected.replace('20s', '2s'));
  await press(page, 'Save and run');
  await page.locator('.pill.finished').waitFor();
  await tab(page, 'Summary');
  await page.getByText('2 s simulated').waitFor();
  assert.equal(project.read('p.yaml'), expected.replace('20s', '2s'));
});

test('what is inherited can be copied and removed, and a long integer keeps its digits', async (context) => {
  const base = STUDY.replace('  spare:', '  rule: {type: script, file: rule.rhai, step: 1s}\n  spare:');
  const own = 'version: 1\nextends: base/study.yaml\nseed: 9007199254740993\n';
  const { page, save } = await edit(context, own, {
    'base/study.yaml': `${base}changes: [{at: 1s, input: demand.rate, value: 1/s}]\n`,
    'base/rule.rhai': 'fn on_step() {}',
  });
  assert.equal(await field(page, 'seed').inputValue(), '9007199254740993');
  await press(page, 'rule');
  await press(page, 'Copy');
  await page.getByRole('heading', { name: 'rule2' }).waitFor();
  await press(page, 'demand');
  await press(page, 'Remove');
  await page.getByRole('button', { name: 'demand', exact: true }).waitFor({ state: 'detached' });
  const added = 'components:\n  rule2: {type: script, file: base/rule.rhai, step: 1s}\n  demand: null\nchanges: []\n';
  assert.equal(await save(), `${own}\n${added}`);
});

test('a network is drawn, and vehicles and roadside units are placed on it', async (context) => {
  const { project, page, save, add } = await edit(context, 'version: 1\nduration: 1s\n');
  const draw = async (tool, points, isOpen) => {
    const before = await page.evaluate(() => window.edits);
    await press(page, tool);
    for (const point of points) await clickMap(page, ...point);
    if (isOpen) await page.keyboard.press('Enter');
    await page.waitForFunction((before) => window.edits > before, before);
    await page.waitForTimeout(300);
  };
  page.on(
    'response',
    (response) =>
      response.url().endsWith('editor/edit') &&
      page.evaluate(() => (window.edits = (window.edits ?? 0) + 1)).catch(() => {}),
  );
  await press(page, 'Draw a road network');
  await page.getByRole('alert').getByText('no roads for cars').waitFor();
  await field(page, 'Lanes').selectOption('2');
  await draw(
    'Road',
    [
      [-200, 0],
      [0, 0],
      [200, 0],
    ],
    true,
  );
  await field(page, 'Lanes').selectOption('1');
  await draw(
    'Road',
    [
      [0, -150],
      [2, 3],
      [0, 150],
    ],
    true,
  );
  await draw('Signals', [[0, 0]]);
  await draw('Place', [[100, 40]]);
  await add('mobility', 'cars');
  await add('v2v', 'radio');
  await field(page, 'From').selectOption('cars.vehicles');
  await field(page, 'To').fill('radio.nodes');
  await press(page, 'Connect');
  await page.getByText('cars.vehicles → radio.nodes').first().waitFor();
  await draw('Draw the region', [
    [-180, -30],
    [-20, 30],
  ]);
  await field(page, 'How many').fill('3');
  await field(page, 'What to place').selectOption('radio');
  await draw('Draw the region', [
    [-220, -170],
    [220, 170],
  ]);
  await save();

  project.simbraid('run', 'p.yaml', '--out', 'out');
  const { components, pipeline } = JSON.parse(project.read('out/run.json'));
  const { network } = pipeline.components.town;
  assert.deepEqual([components.town.edges, components.town.signals, components.cars.departed], [8, 1, 120]);
  assert.deepEqual(
    Object.values(network.roads).map(({ lanes }) => lanes),
    [2, 2, 1, 1],
  );
  assert.deepEqual(
    network.nodes.node2.phases.map(({ green }) => green.join()),
    ['road1,road2', '', 'road3,road4', ''],
  );
  assert.equal(network.places.home1.class, 'home');
  assert(Object.values(pipeline.components.cars.groups[1].starts).every((start) => start.startsWith('x=-')));
  assert.equal(Object.keys(pipeline.components.radio.groups.roadside.places).length, 3);
});
