import { render } from 'preact';
import { takeToken } from './client';
import { App } from './shell/app';
import { applyTheme } from './shell/theme';

takeToken();
// An address with a new token, pasted into an open page, changes only the fragment.
addEventListener('hashchange', () => takeToken() && location.reload());
applyTheme();
render(<App />, document.body);
