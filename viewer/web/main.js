// Puts the page together, and builds it anew whenever the program shows another run.

import { ask, Gone } from './api.js';
import { button, complain, fill, h, tabs, toast, toasts, write } from './dom.js';
import { editorView } from './editor/editor.js';
import { entityList } from './map/entities.js';
import { mapView } from './map/map.js';
import { Stage } from './scene/stage.js';
import { Session } from './session.js';
import { transport } from './transport.js';
import { busView } from './views/buses.js';
import { pipelineView } from './views/graph.js';
import { plotsView } from './views/plots.js';
import { summaryView } from './views/summary.js';

/** @import {Run, Status, View} from './types.js' */

const [header, pill, main, bottom] = [h('header'), h('span'), h('main'), h('div')];
/** @type {Map<string, View>} */
const views = new Map();
/** @type {{epoch: number, tab: string, session?: Session, bar?: View, editor?: View, stage?: Stage}} */
const page = { epoch: -1, tab: '' };

async function saveReport() {
  const href = URL.createObjectURL(new Blob([await ask('report')], { type: 'text/html' }));
  h('a', { href, download: 'report.html' }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** @param {Run} run @param {Status | null} live @param {(tab: string) => void} open */
async function addRun(run, live, open) {
  const [earlier, session] = [page.session, new Session(run, live)];
  const hasEnded = earlier?.live && !live;
  if (hasEnded) {
    [session.charts, session.speed] = [earlier.charts, earlier.pace ?? 1];
    session.seek(earlier.following ? Infinity : earlier.time);
    toast(
      `The run has ${run.record.status === 'interrupted' ? 'been stopped' : run.record.status}. These are its results.`,
    );
  }
  const scenery = await ask('scenery');
  if (scenery.bounds || session.sources('bodies', 'marks').length) {
    page.stage ??= new Stage();
    page.stage.show(scenery, !hasEnded);
    views.set('Map', mapView(session, page.stage, open));
  }
  if (run.sources.length) views.set('Plots', plotsView(session));
  if (session.sources('frames', 'states').length) views.set('Buses', busView(session));
  if (Object.keys(session.graph.components).length) views.set('Pipeline', pipelineView(session));
  if (run.sources.length && !views.has('Map')) {
    const list = entityList(session);
    views.set('Tables', { ...list, element: h('div', 'page', list.element) });
  }
  views.set('Summary', summaryView(session, !views.has('Map')));
  [page.session, page.bar] = [session, transport(session)];
  if (!hasEnded) page.tab = '';
  run.notices.forEach((notice) => toast(notice, 'bad'));
}

function showStatus() {
  const status = page.session?.live?.paused ? 'paused' : (page.session?.run.record.status ?? '');
  pill.className = `pill ${status}`;
  write(pill, status);
}

/** @param {number} epoch @param {Status | null} live */
async function rebuild(epoch, live) {
  const described = await ask('describe');
  if (described.epoch !== epoch) return;
  [...views.values(), page.bar].filter((view) => view !== page.editor).forEach((view) => view?.dispose?.());
  views.clear();
  page.epoch = epoch;
  /** @type {Run | null} */
  const run = described.run;
  if (run) await addRun(run, live, (tab) => menu.choose(tab));
  if (described.editable) views.set('Edit', (page.editor ??= await editorView()));
  const menu = tabs([...views.keys()], (tab) => {
    page.tab = tab;
    fill(main, views.get(tab)?.element);
    if (page.bar) page.bar.element.hidden = tab === 'Edit' || run?.end === run?.start;
  });
  showStatus();
  document.title = run ? `${run.title} · Simbraid` : 'Simbraid';
  fill(
    header,
    h('img', { src: 'icon.svg', alt: '' }),
    h('b', {}, 'Simbraid'),
    menu.element,
    h('span', 'title', run?.title),
    run?.record.status && pill,
    run && !live && button('Save report', saveReport),
  );
  fill(bottom, page.bar?.element);
  menu.choose(views.has(page.tab) ? page.tab : [...views.keys()][0]);
}

async function listen() {
  try {
    const { epoch, live } = await ask('status');
    if (epoch !== page.epoch) await rebuild(epoch, live);
    else if (live) page.session?.hear(live);
    showStatus();
    setTimeout(listen, live?.speed && !live.paused ? 25 : live ? 100 : 300);
  } catch (error) {
    if (!(error instanceof Gone)) throw error;
    views.clear();
    header.append(h('span', 'pill failed', error.message));
  }
}

/** @param {number} now */
function frame(now) {
  requestAnimationFrame(frame);
  page.session?.tick(now);
  page.bar?.update();
  views.get(page.tab)?.update();
}

fill(document.body, header, main, bottom, toasts);
addEventListener('pagehide', () => navigator.sendBeacon('api/leave'));
requestAnimationFrame(frame);
listen().catch(complain);
