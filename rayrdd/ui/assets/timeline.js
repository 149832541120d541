// The timeline of tasks: a band for each node, and in it a lane for each task that ran at once.

const TIMELINE = { width: 1200, labels: 150, margin: 30, axis: 22, padding: 6 };
// Times are whole milliseconds, so one task may seem to start just before the last has ended.
const ROUNDING = 2;
const MARKS = { REBUILT: "Rebuilt lost data", FAILED: "Failed", KILLED: "Stopped", RUNNING: "Running" };

function tasksOf(stages) {
  return stages.flatMap((stage) => Object.values(stage.tasks ?? {}).map((task) => ({ ...task, stage })));
}

const markOf = (task) => (task.numRebuiltPartitions ? "REBUILT" : task.status);

function lanesOf(tasks) {
  const lanes = [];
  for (const task of tasks.toSorted((a, b) => a.start - b.start)) {
    const free = lanes.find((lane) => lane.at(-1).end <= task.start + ROUNDING);
    if (free) free.push(task);
    else lanes.push([task]);
  }
  return lanes;
}

function ticksOf(span) {
  const round = [1, 10, 100, 1000].flatMap((unit) => [unit, 2 * unit, 5 * unit]);
  const steps = [...round, ...[10, 30, 60, 120, 300, 600, 1800, 3600].map((seconds) => 1000 * seconds)];
  const step = steps.find((one) => span / one < 9) ?? Math.ceil(span / 8 / 3600000) * 3600000;
  return Array.from({ length: Math.floor(span / step) + 1 }, (_, at) => at * step);
}

function taskBar(task, x, y, height) {
  const width = x(task.end) - x(task.start);
  const words = `${stageName(task.stage)}, partition ${task.index}: ${statusOf(task)[0]}, ${duration(task.duration)}`;
  const place = { x: x(task.start), y, width: Math.max(width, 1.5), height: height - 2, rx: 2 };
  const kind = `${hue(task.stage.stageId)} ${markOf(task)} ${width > 4 ? "wide" : ""}`;
  return svg("rect", { class: kind, ...place }, svg("title", {}, words));
}

function legendOf(tasks) {
  const entry = (kind, text) => h("span", {}, h("span", { class: `swatch ${kind}` }), text);
  const coloured = tasks.filter((task) => ["SUCCESS", "RUNNING"].includes(markOf(task)));
  const ids = [...new Set(coloured.map((task) => task.stage.stageId))];
  const marks = new Set(tasks.map(markOf));
  return h(
    "div",
    { class: "row legend" },
    ids.length > 12 ? "Each stage has a colour." : ids.map((id) => entry(hue(id), `Stage ${id}`)),
    Object.entries(MARKS).map(([mark, text]) => marks.has(mark) && entry(`${hue(ids.at(-1))} ${mark}`, text)),
  );
}

function timeline(stages, nodes) {
  const tasks = tasksOf(stages).map((task) => {
    const start = instant(task.launchTime);
    return { ...task, start, end: start + task.duration };
  });
  if (!tasks.length) return faint("There are no tasks to show.");
  // From its stage's start, unless the first tasks have been forgotten.
  const isWhole = (stage) => Object.keys(stage.tasks ?? {}).length >= stage.numCompleteTasks;
  const origins = stages.filter((stage) => stage.submissionTime && isWhole(stage)).map((stage) => instant(stage.submissionTime));
  const first = tasks.reduce((least, task) => Math.min(least, task.start), Math.min(...origins));
  const span = tasks.reduce((most, task) => Math.max(most, task.end - first), 1);
  const x = (at) => TIMELINE.labels + ((at - first) / span) * (TIMELINE.width - TIMELINE.labels - TIMELINE.margin);
  const bands = [...Map.groupBy(tasks, (task) => task.executorId)].sort(([a], [b]) => a.localeCompare(b));
  const laneCount = bands.reduce((count, [, some]) => count + lanesOf(some).length, 0);
  const laneHeight = laneCount > 24 ? 7 : 18;

  let top = TIMELINE.axis;
  const drawn = bands.map(([address, some]) => {
    const [start, lanes] = [top, lanesOf(some)];
    top += Math.max(lanes.length * laneHeight, 16) + 2 * TIMELINE.padding;
    const middle = (start + top) / 2 + 4;
    const removed = nodes.find((node) => node.id === address)?.removeTime;
    const lostAt = removed && instant(removed) <= first + span && x(instant(removed));
    return [
      svg("line", { x1: 0, x2: TIMELINE.width, y1: start, y2: start }),
      svg("text", { x: 0, y: middle }, address),
      lanes.map((lane, at) => lane.map((task) => taskBar(task, x, start + TIMELINE.padding + 1 + at * laneHeight, laneHeight))),
      lostAt && svg("line", { class: "lost", x1: lostAt, x2: lostAt, y1: start, y2: top }),
      lostAt && svg("text", { class: "lost", x: lostAt + 6, y: middle }, "node lost"),
    ];
  });
  const ticks = ticksOf(span).map((at) => [
    svg("line", { x1: x(first + at), x2: x(first + at), y1: TIMELINE.axis - 4, y2: top }),
    svg("text", { x: x(first + at), y: 12, "text-anchor": "middle" }, at ? duration(at) : "0"),
  ]);
  const frame = { class: "timeline", viewBox: `0 0 ${TIMELINE.width} ${top}`, role: "img", "aria-label": "Tasks by node" };
  return [scroller("timeline", svg("svg", frame, ticks, drawn)), legendOf(tasks)];
}
