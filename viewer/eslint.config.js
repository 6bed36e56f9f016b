import js from '@eslint/js';
import globals from 'globals';

const asMarkup = ['innerHTML', 'outerHTML', 'insertAdjacentHTML'];

export default [
  js.configs.recommended,
  {
    files: ['web/**'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-properties': [
        'error',
        ...asMarkup.map((property) => ({ property, message: "Users' text must stay text." })),
      ],
    },
  },
  { files: ['tests/**'], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
