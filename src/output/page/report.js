// The overview, a kernel's page, and the way between them.

const dataIn = (id) => JSON.parse(document.getElementById(id).textContent);
const overview = dataIn('overview-0'), view = document.getElementById('view');
const SEVERITIES = ['error', 'warning', 'note'], ROWS_AT_ONCE = 300, MOST_LISTED = 200;
const COLUMNS = [['name', 'Kernel'], ['arch', 'Target'], ['error', 'Errors'], ['warning', 'Warnings'], ['note', 'Notes'],
  ['instructions', 'Instructions'], ['registers', 'Registers'], ['cycles', 'Cycles'], ['stall', 'Main stall']];
const TEXT_COLUMNS = ['name', 'arch', 'stall'];
const table = { key: 'error', descending: true, query: '', limit: ROWS_AT_ONCE };
const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? '' : 's'}`;
overview.kernels.forEach((kernel, index) => Object.assign(kernel, { index, name: kernel.name || 'the fragment' }));

function cellOf(kernel, key) {
  const value = kernel[key];
  if (key === 'name') return html('td', { class: 'name', title: `${value}\n${kernel.file}` }, kernel.detailed ? html('a', { href: `#${kernel.index}` }, value) : value);
  if (key === 'stall' && kernel.unchecked) return html('td', { class: 'warning', style: 'white-space: normal' }, `unchecked: ${kernel.unchecked}`);
  if (TEXT_COLUMNS.includes(key)) return html('td', {}, value);
  return html('td', { class: `number ${!value ? 'dim' : SEVERITIES.includes(key) ? key : ''}` }, value === undefined ? '' : count(value));
}

function showOverview() {
  const body = html('tbody'), status = html('span', { class: 'dim', 'aria-live': 'polite' });
  const more = html('button', { onclick: () => draw({ limit: table.limit + ROWS_AT_ONCE }) }, 'Show more');
  const sortBy = (key) => draw({ key, descending: key === table.key ? !table.descending : !TEXT_COLUMNS.includes(key) });
  const heads = COLUMNS.map(([key, title]) => html('th', { class: TEXT_COLUMNS.includes(key) ? '' : 'number' }, html('button', { onclick: () => sortBy(key) }, title)));
  function draw(changes) {
    const { key, descending, query, limit } = Object.assign(table, changes), words = query.toLowerCase().split(/\s+/);
    const order = (a = -1, b = -1) => (a < b ? -1 : a > b ? 1 : 0) * (descending ? -1 : 1);
    const found = overview.kernels
      .filter((kernel) => words.every((word) => `${kernel.name} ${kernel.arch} ${kernel.file} ${kernel.unchecked ? 'unchecked' : ''}`.toLowerCase().includes(word)))
      .sort((a, b) => order(a[key], b[key]) || !!b.unchecked - !!a.unchecked || b.detailed - a.detailed || a.index - b.index);
    body.replaceChildren(...found.slice(0, limit).map((kernel) => html('tr', {}, COLUMNS.map(([column]) => cellOf(kernel, column)))));
    heads.forEach((head, i) => head.setAttribute('aria-sort', COLUMNS[i][0] !== key ? 'none' : descending ? 'descending' : 'ascending'));
    const detailed = overview.kernels.filter((kernel) => kernel.detailed).length;
    status.textContent = plural(found.length, 'kernel') + (detailed < overview.kernels.length ? `. The ${detailed} worst open in full; --kernel picks others.` : '');
    more.hidden = found.length <= limit;
  }
  const search = html('input', { id: 'search', type: 'search', placeholder: 'Search kernels (press /)', 'aria-label': 'Search kernels', value: table.query,
    oninput: () => draw({ query: search.value, limit: ROWS_AT_ONCE }) });
  view.replaceChildren(search, status, html('table', {}, html('thead', {}, html('tr', {}, heads)), body), html('p', {}, more),
    ...(overview.problems ? [html('h2', {}, 'Not checked'), html('pre', { class: 'warning' }, overview.problems)] : []));
  draw({});
}

function assumptionsOf({ assumptions: made }) {
  const settings = Object.entries(made).filter(([, value]) => typeof value !== 'object').map(([key, value]) => `${key}=${value}`);
  const { shared, shared_resolved: sharedKnown, global, global_resolved: globalKnown } = made.accesses;
  return [settings.join(', '), `Addresses resolved: ${sharedKnown} of ${shared} shared, ${globalKnown} of ${global} global.`,
    ...made.trips.slice(0, MOST_LISTED).map((loop) => `Loop at ${hex(loop.address)}: ${plural(loop.trips, 'trip')}, ${loop.basis}.`),
    made.branches.slice(0, MOST_LISTED).map((branch) => `${hex(branch.address)} ${branch.taken ? 'taken' : 'not taken'} (${branch.basis})`).join(', '),
    ...made.unknown.map((caveat) => `Unknown: ${caveat}.`)].map((line) => html('div', { class: 'dim' }, line));
}

function showKernel(summary) {
  const kernel = dataIn(`kernel-${summary.index}`), list = instructionsOf(kernel), listing = makeListing(kernel, list);
  const indexes = new Map(list.map(({ address, index }) => [address, index])), indexAt = (address) => indexes.get(address);
  const worst = kernel.findings.toSorted((a, b) => (b.severity === 'error') - (a.severity === 'error') || b.weight - a.weight);
  const figure = (value, label, kind) => html('div', { class: kind }, html('b', {}, count(value)), label);
  const events = timeline(kernel, list, indexAt, listing.show);
  view.replaceChildren(html('a', { href: '#' }, '\u2190 All kernels'), html('h1', {}, summary.name), html('div', { class: 'dim' }, `${kernel.arch} \u00b7 ${kernel.file}`),
    html('div', { class: 'figures' }, SEVERITIES.map((severity) => figure(summary[severity], severity + (summary[severity] === 1 ? '' : 's'), summary[severity] ? severity : '')),
      figure(kernel.cycles, `cycles, ${plural(kernel.warps, 'warp')}`), figure(kernel.ideal_scoreboard_cycles, 'with an ideal scoreboard'),
      kernel.occupancy.warps !== kernel.warps && figure(kernel.occupancy.cycles, `cycles, ${plural(kernel.occupancy.warps, 'warp')}`), figure(kernel.registers, 'registers')),
    html('div', { class: 'columns' },
      html('section', {}, worst.length > 0 && [html('h2', {}, worst.length > MOST_LISTED ? `The ${MOST_LISTED} worst findings` : 'Findings'),
        html('div', { class: 'box findings' }, worst.slice(0, MOST_LISTED).map((finding) => html('button', { onclick: () => listing.show(finding.at) },
          html('b', { class: finding.severity }, `${finding.severity} `), `${list[finding.at].place}: ${finding.message}`)))],
      html('h2', {}, 'Listing \u00b7 arrows move, n and p go to findings'), listing.nodes),
      html('aside', {}, timingCharts(kernel), kernel.loops.length > 0 && html('h2', {}, 'Loops'), loopCards(kernel, indexAt, listing.show),
        html('h2', {}, 'Control flow'), flowGraph(kernel, list, listing.show))),
    ...events.nodes, html('h2', {}, 'Assumptions'), ...assumptionsOf(kernel));
  listing.choose(worst[0]?.at ?? 0);
  events.draw(0);
}

function route() {
  const kernel = overview.kernels[Number.parseInt(location.hash.slice(1), 10)];
  if (kernel?.detailed) showKernel(kernel); else showOverview();
  view.focus({ preventScroll: true });
  scrollTo(0, 0);
}

const total = (key) => overview.kernels.reduce((sum, kernel) => sum + (key === 'unchecked' ? !!kernel[key] : kernel[key]), 0);
document.getElementById('totals').append(`${plural(overview.kernels.length, 'kernel')}: `, ...SEVERITIES.flatMap((severity) =>
  [html('span', { class: total(severity) ? severity : '' }, plural(total(severity), severity)), ', ']), `${count(total('unchecked'))} unchecked`);
document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
document.getElementById('theme').addEventListener('click', () => document.documentElement.classList.toggle('dark'));
addEventListener('hashchange', route);
addEventListener('keydown', (event) => {
  const search = document.getElementById('search');
  if (event.key === 'Escape' && !search) location.hash = '';
  if (event.key !== '/' || !search || event.target === search) return;
  event.preventDefault();
  search.focus();
});
if (overview.kernels.length === 1 && !location.hash) history.replaceState(null, '', '#0');
route();
