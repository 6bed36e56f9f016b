// The editor: a list of components, a form for the chosen one, and the pipeline as a map, a graph or text.

import { ask } from '../api.js';
import { button, complain, fill, h, tabs, toast, write } from '../dom.js';
import { drawGraph } from '../views/graph.js';
import { additionForm, connectionForm, copyComponent, removeComponent } from './components.js';
import { Draft, whenTyped } from './draft.js';
import { Form, prose } from './form.js';
import { mapPreview } from './preview.js';

/** @import {View} from '../types.js' */
/** @import {Fault} from './draft.js' */

/** What can be chosen besides a component. No component's name has a dot. */
const [GENERAL, ADDITION] = ['.general', '.addition'];

class Editor {
  #chosen = GENERAL;
  #tab = 'Map';
  #list = h('nav', { className: 'components', ariaLabel: 'Components' });
  #settings = h('div', 'settings');
  #connections = h('div');
  #faults = h('div', { className: 'problems', role: 'alert' });
  #graph = h('div', 'page centred');
  #text = h('textarea', { className: 'yaml', ariaLabel: 'YAML', spellcheck: false, wrap: 'off' });
  #state = h('span', 'muted grow');
  #undo = button('Undo', () => this.draft.undo());
  #run = button('Save and run', () => this.#saveAndRun(), 'primary');

  /** @param {Draft} draft */
  constructor(draft) {
    this.draft = draft;
    this.form = new Form(draft);
    this.preview = mapPreview(draft);
    const shown = h('div', 'pane');
    const panes = new Map(Object.entries({ Map: this.preview.element, Graph: this.#graph, YAML: this.#text }));
    this.menu = tabs([...panes.keys()], (tab) => fill(shown, panes.get((this.#tab = tab))));
    const bar = h(
      'div',
      'toolbar',
      h('b', {}, draft.name),
      this.#state,
      this.#undo,
      button('Save', () => draft.save()),
      this.#run,
    );
    this.element = h(
      'div',
      'editor',
      bar,
      this.#list,
      this.#settings,
      h('div', 'right', this.menu.element, shown, this.#faults),
    );
    whenTyped(this.#text, () => draft.apply(this.#text.value, true).catch(complain));
    draft.changed = (isTyped) => this.#refresh(isTyped);
    addEventListener('beforeunload', (event) => draft.text !== draft.saved && event.preventDefault());
    addEventListener('keydown', (event) => {
      if (event.key !== 's' || !(event.ctrlKey || event.metaKey) || !this.element.isConnected) return;
      event.preventDefault();
      document.activeElement?.dispatchEvent(new Event('blur'));
      draft.save().catch(complain);
    });
  }

  update() {
    if (this.#tab === 'Map') this.preview.update();
  }

  async #saveAndRun() {
    await this.draft.save();
    toast('Starting the run.');
    await ask('editor/run');
  }

  /** @param {string} name */
  #choose(name) {
    this.#chosen = name;
    this.#refresh(false);
    this.#settings.scrollTop = 0;
  }

  /** @param {boolean} isTyped A form that is being typed in is not built anew. */
  #refresh(isTyped) {
    const { draft } = this;
    if (!this.#chosen.startsWith('.') && draft.tree && !draft.names().includes(this.#chosen)) this.#chosen = GENERAL;
    const faulty = draft.faults.flatMap(({ path }) => (path?.[0] === 'components' ? [String(path[1])] : []));
    this.#showList(faulty);
    if (!isTyped || document.activeElement === this.#text) this.#showForm();
    this.form.showFaults();
    if (!this.#connections.contains(document.activeElement) || !isTyped) {
      fill(
        this.#connections,
        this.#chosen !== ADDITION && connectionForm(draft, this.#chosen === GENERAL ? undefined : this.#chosen),
      );
    }
    if (document.activeElement !== this.#text) this.#text.value = draft.text;
    const choose = (/** @type {string} */ name) => this.#choose(name);
    fill(
      this.#graph,
      drawGraph(
        { components: draft.components, connections: draft.connections() },
        { chosen: this.#chosen, faulty, choose },
      ),
    );
    fill(this.#faults, ...draft.faults.map((fault) => this.#faultLine(fault)));
    write(
      this.#state,
      `${draft.text === draft.saved ? 'Saved' : 'Not saved'}, ${draft.faults.length || 'no'} error${draft.faults.length === 1 ? '' : 's'}`,
    );
    [this.#undo.disabled, this.#run.disabled] = [!draft.canUndo, draft.faults.length > 0];
    this.preview.refresh();
  }

  /** Its buttons are kept if they can be: a field that is left refreshes it in the middle of a click. @param {string[]} faulty */
  #showList(faulty) {
    const entries = [
      [GENERAL, 'The run', 'duration, seed, changes'],
      ...this.draft.names().map((name) => [name, name, this.draft.typeOf(name)]),
      [ADDITION, '+ Add a component', ''],
    ];
    if (this.#list.dataset.entries !== JSON.stringify(entries)) {
      fill(
        this.#list,
        ...entries.map(([name, text, note]) =>
          h('button', { ariaLabel: text, onclick: () => this.#choose(name) }, text, h('small', {}, note)),
        ),
      );
    }
    this.#list.dataset.entries = JSON.stringify(entries);
    entries.forEach(
      ([name], index) =>
        (this.#list.children[index].className =
          `${name === this.#chosen ? 'chosen' : ''} ${faulty.includes(name) ? 'bad' : ''}`),
    );
  }

  #showForm() {
    const [{ draft, form }, name, top] = [this, this.#chosen, this.#settings.scrollTop];
    if (!draft.tree) return fill(this.#settings, prose('The file is not valid YAML. Mend it in the YAML tab.'));
    if (name === ADDITION)
      return fill(
        this.#settings,
        additionForm(draft, (added) => this.#choose(added)),
      );
    if (name === GENERAL) {
      fill(
        this.#settings,
        h('h2', {}, 'The run'),
        this.#connections,
        form.of(draft.schema, [], ['version', 'components', 'connections']),
      );
    } else {
      const schema = Object.hasOwn(draft.examples, draft.typeOf(name))
        ? draft.schema.definitions[draft.typeOf(name)]
        : {};
      const buttons = [
        button('Copy', async () => this.#choose(await copyComponent(draft, name))),
        button('Remove', () => removeComponent(draft, name)),
      ];
      const title = h(
        'div',
        'row',
        h('h2', {}, name),
        h('span', 'muted grow', draft.typeOf(name)),
        draft.inherits(name) && h('span', 'muted', 'inherited'),
        ...buttons,
      );
      fill(
        this.#settings,
        title,
        prose(schema.description?.split('\n\n')[0]),
        this.#connections,
        form.of(schema, ['components', name], ['type']),
      );
    }
    this.#settings.scrollTop = top;
  }

  /** @param {Fault} fault */
  #faultLine({ message, help, place, path }) {
    const visit = () => {
      if (path?.[0] === 'components' && path.length > 1) return this.#choose(String(path[1]));
      this.menu.choose('YAML');
      const start =
        this.draft.text
          .split('\n')
          .slice(0, (place?.[0] ?? 1) - 1)
          .join('\n').length + (place?.[1] ?? 0);
      this.#text.focus();
      this.#text.setSelectionRange(start, start);
    };
    return h(
      'div',
      { className: 'row', onclick: visit },
      place && h('b', {}, `Line ${place[0]}`),
      prose(help ? `${message}; ${help}` : message),
    );
  }
}

/** @returns {Promise<View>} */
export async function editorView() {
  const editor = new Editor(new Draft(await ask('editor/open')));
  await editor.draft.apply([]);
  const hasMap = editor.draft.names().some((name) => ['road-map', 'swarm'].includes(editor.draft.typeOf(name)));
  editor.menu.choose(!editor.draft.tree ? 'YAML' : hasMap || !editor.draft.names().length ? 'Map' : 'Graph');
  return editor;
}
