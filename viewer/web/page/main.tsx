import { createRoot } from 'react-dom/client';

import { App } from './app';
import { Comparison } from './views/comparison';
import './style/theme.css';
import './style/frame.css';
import './style/parts.css';
import './style/views.css';
import './style/graph.css';

createRoot(document.getElementById('page') as HTMLElement).render(
  document.body.dataset.mode === 'comparison' ? <Comparison /> : <App />,
);
