// Choosing the view from the address, and keeping it up to date.

const TABS = { jobs: "Jobs", queries: "Queries", streams: "Streams", cache: "Cache", nodes: "Nodes", settings: "Settings" };
// The address, the paths that the view needs under /api/v1/applications/<id>, and the view.
const ROUTES = [
  [/^jobs\/(\d+)\/stages\/(\d+)\/(\d+)$/, (id) => [`jobs/${id}/stages`, "allexecutors"], stageView],
  [/^jobs\/(\d+)$/, (id) => [`jobs/${id}`, `jobs/${id}/stages`, "allexecutors"], jobView],
  [/^queries\/(\d+)$/, (id) => [`sql/${id}`], queryView],
  [/^queries$/, () => ["sql?details=false"], queriesView],
  [/^streams\/(\d+)$/, (id) => [`streams/${id}`], streamView],
  [/^streams$/, () => ["streams"], streamsView],
  [/^cache$/, () => ["storage/rdd"], cacheView],
  [/^nodes$/, () => ["allexecutors"], nodesView],
  [/^settings$/, () => ["environment"], settingsView],
  [/^/, () => ["jobs"], jobsView],
];
const REFRESH_MILLIS = 1000;
// Answering takes the driver's time, so a large view is asked for less often.
const REST_PER_WORK = 10;

const saved = JSON.parse(document.getElementById("saved").textContent);
const [header, main] = [document.querySelector("header"), document.querySelector("main")];
let [application, drawn, latest, timer] = [null, {}, 0, 0];

class Missing extends Error {}

async function fetched(path) {
  const response = await fetch(`api/v1/applications${path}`);
  if (response.status === 404) throw new Missing(await response.text());
  return response.json();
}

async function answer(path) {
  if (!saved) return fetched(`/${application.id}/${path}`);
  if (path in saved) return saved[path];
  throw new Missing("This report does not have it.");
}

function drawHeader(address, state) {
  const current = Object.keys(TABS).find((tab) => address.startsWith(tab)) ?? "jobs";
  const name = application?.name ?? "";
  const key = JSON.stringify([current, name, state]);
  if (drawn.header === key) return;
  drawn.header = key;
  document.title = name ? `${name} · rayrdd` : "rayrdd";
  const tabs = Object.entries(TABS).map(([tab, title]) =>
    h("a", { href: `#${tab}`, "aria-current": tab === current ? "page" : null }, title),
  );
  header.replaceChildren(
    h("span", { class: "brand" }, "rayrdd"),
    h("span", { class: "name clipped", title: name }, name),
    h("nav", {}, tabs),
    h("span", { class: "state faint" }, application?.master && `${application.master} `, chip(...state)),
  );
}

function drawMain(address, content, make) {
  const isSameView = drawn.address === address;
  if (isSameView && (drawn.content === content || !getSelection().isCollapsed)) return;
  const keyed = () => [...main.querySelectorAll("[data-key]")];
  const states = new Map(isSameView ? keyed().map((one) => [one.dataset.key, { open: one.open, scrollLeft: one.scrollLeft, scrollTop: one.scrollTop }]) : []);
  main.replaceChildren();
  filled(main, { "data-view": address }, [make()]);
  for (const one of keyed()) Object.assign(one, states.get(one.dataset.key));
  if (!isSameView) scrollTo(0, 0);
  Object.assign(drawn, { address, content });
}

function programFailure(address) {
  const reason = application.failureReason;
  return reason && /^(jobs)?$/.test(address) && notice("bad", "The program failed", preformatted("program", reason));
}

function savedState() {
  const { startTime, duration: millis } = application.attempts[0];
  return [`Report of ${clock(startTime)}, ${duration(millis)}`, application.failureReason ? "bad" : "idle"];
}

async function refresh() {
  clearTimeout(timer);
  const [turn, started, address] = [++latest, Date.now(), location.hash.slice(1)];
  const [pattern, pathsOf, view] = ROUTES.find(([one]) => one.test(address));
  const ids = address.match(pattern).slice(1);
  let answers, failure;
  try {
    application = saved ? saved[""] : (await fetched(""))[0];
    answers = await Promise.all(pathsOf(...ids).map(answer));
  } catch (error) {
    failure = error;
  }
  if (turn !== latest) return;
  const hasEnded = failure && !(failure instanceof Missing);
  drawHeader(address, saved ? savedState() : hasEnded ? ["The application has ended", "idle"] : ["Live", "good"]);
  if (answers) {
    drawMain(address, JSON.stringify(answers), () => [programFailure(address), view(answers, ...ids)]);
  } else if (!hasEnded || drawn.address !== address) {
    const words = hasEnded ? "The application has ended. To keep its page, run it with rayrdd submit --report FILE.html." : failure.message;
    drawMain(address, words, () => notice("idle", "Nothing to show", faint(words)));
  }
  if (!saved && !document.hidden) timer = setTimeout(refresh, Math.max(REFRESH_MILLIS, REST_PER_WORK * (Date.now() - started)));
}

addEventListener("hashchange", refresh);
document.addEventListener("visibilitychange", refresh);
refresh();
