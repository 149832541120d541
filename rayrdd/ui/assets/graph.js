// The stage graph. Data flows from left to right.

const BOX = { width: 244, height: 146, across: 52, down: 14 };
const STEPS_SHOWN = 3;

function stepsOf(stage) {
  if (stage.plan) {
    const lines = stage.plan.split("\n").reverse().map((line) => line.replace(/^[\s:+-]+|^fed by /, ""));
    const operators = lines.filter((line) => !line.startsWith("Project"));
    const keys = (_, columns) => (columns ? ` by ${columns}` : "");
    return [...new Set(operators.map((line) => line.replace(/ by \[\].*| by \[(.*?)\].*| \[.*/, keys).replace(/#\d+/g, "")))];
  }
  const steps = new Map();
  for (const step of stage.steps.toReversed()) {
    const verb = { read: "from the cache: ", written: "to the cache: " }[step.cache] ?? "";
    if (verb || step.name || !steps.has(step.callSite)) {
      steps.set(step.callSite, verb + (step.name ?? shortSite(step.callSite)));
    }
  }
  return steps.size ? [...steps.values()] : [shortSite(stage.name)];
}

// Each stage stands just left of its nearest reader. A parent's number is below its readers',
// except where a lost stage was added later, so this goes round until nothing moves.
function columnsOf(stages) {
  const depths = new Map([...stages.keys()].map((id) => [id, 0]));
  for (let moved = true; moved; ) {
    moved = false;
    for (const { stageId, parentIds } of [...stages.values()].reverse()) {
      for (const parent of parentIds.filter((id) => depths.get(id) <= depths.get(stageId))) {
        depths.set(parent, depths.get(stageId) + 1);
        moved = true;
      }
    }
  }
  const columns = [];
  for (const [id, depth] of depths) (columns[depth] ??= []).push(id);
  return columns.reverse();
}

// A long step loses its middle, and keeps its line number.
function stepLine(step) {
  const [, text, line] = step.match(/^(.*?)(:\d+)?$/s);
  return h("div", {}, h("span", { class: "clipped" }, text), line);
}

function stageBox(stage, { x, y }, path) {
  const steps = stepsOf(stage);
  const left = steps.length - STEPS_SHOWN + 1;
  const shown = left > 1 ? [steps[0], `… ${left} more steps`, steps.at(-1)] : steps;
  const [, tone] = statusOf(stage);
  const rows = stage.shuffleWriteRecords + stage.resultRecords;
  const style = { left: `${x}px`, top: `${y}px`, width: `${BOX.width}px`, height: `${BOX.height}px` };
  return h(
    "a",
    { class: `stage ${tone} ${hue(stage.stageId)}`, href: `#${path}`, title: steps.join("\n"), style },
    h("div", { class: "row" }, h("b", {}, stageName(stage)), status(stage)),
    h("div", { class: "steps" }, shown.map(stepLine)),
    stage.reused
      ? faint("An earlier job left its output.")
      : progress(stage.numCompleteTasks, stage.numTasks, tone, `${number(stage.numCompleteTasks)} / ${counted(stage.numTasks, "task")}`),
    stage.submissionTime && faint(`${counted(rows, "row")} out · ${duration(stage.duration)}`),
  );
}

function arrow(from, to) {
  const [x1, y1, x2, y2] = [from.x + BOX.width, from.y + BOX.height / 2, to.x, to.y + BOX.height / 2];
  const bend = x1 + BOX.across / 2;
  return [
    svg("path", { d: `M${x1},${y1} C${bend},${y1} ${bend - 4},${y2} ${x1 + BOX.across - 8},${y2} H${x2 - 8}` }),
    svg("polygon", { points: `${x2},${y2} ${x2 - 8},${y2 - 4} ${x2 - 8},${y2 + 4}` }),
  ];
}

const stageName = (stage) => `Stage ${stage.stageId}${stage.attemptId ? `, run ${stage.attemptId + 1}` : ""}`;

// `runs` are in order, so of a stage that ran again the last run is drawn.
function stageGraph(runs, pathOf) {
  const stages = new Map(runs.map((run) => [run.stageId, run]));
  const columns = columnsOf(stages);
  const tallest = Math.max(...columns.map((column) => column.length));
  const places = new Map();
  columns.forEach((column, across) =>
    column.forEach((id, down) => {
      const y = (down + (tallest - column.length) / 2) * (BOX.height + BOX.down);
      places.set(id, { x: across * (BOX.width + BOX.across), y });
    }),
  );
  const width = columns.length * (BOX.width + BOX.across) - BOX.across;
  const height = tallest * (BOX.height + BOX.down) - BOX.down;
  const arrows = [...stages.values()].map(({ stageId, parentIds }) =>
    parentIds.filter((id) => places.has(id)).map((id) => arrow(places.get(id), places.get(stageId))),
  );
  const boxes = [...stages.values()].map((stage) => stageBox(stage, places.get(stage.stageId), pathOf(stage)));
  const style = { width: `${width}px`, height: `${height}px` };
  return scroller("graph", h("div", { class: "graph", style }, svg("svg", { width, height }, arrows), boxes));
}
