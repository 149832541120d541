// The views. Each names the answers that it needs, and makes elements of them.

const TASKS_LISTED = 200;
// Below these, a task's lead over the others is noise.
const SKEW = { ratio: 3, millis: 1000, bytes: 1 << 20 };

const firstLine = (text) => text.split("\n")[0].replace(/^[\w.]*\.(?=\w+:)/, "");
const jobLinks = (ids) => listed(ids.map((id) => link(`jobs/${id}`, `Job ${id}`)));
const jobsOf = (query) => [...query.successJobIds, ...query.failedJobIds, ...query.runningJobIds].sort((a, b) => a - b);

function heading(title, item, ...facts) {
  const times = item.submissionTime && [`Started ${clock(item.submissionTime)}`, duration(item.duration)];
  const all = [...(times ?? []), ...facts].filter(Boolean);
  return h(
    "div",
    {},
    h("div", { class: "row" }, h("h1", {}, title), status(item)),
    faint(all.map((fact, at) => [at > 0 && " · ", fact])),
  );
}

function named(path, description, name, error) {
  return [
    link(path, description ?? site(name)),
    description && h("small", {}, site(name)),
    error && h("small", {}, firstLine(error).slice(0, 160)),
  ];
}

function troubles(item) {
  const chips = [
    item.numFailedTasks && chip(counted(item.numFailedTasks, "failed task"), item.status === "FAILED" ? "bad" : "warn"),
    item.numRebuiltPartitions && chip(`${number(item.numRebuiltPartitions)} rebuilt`, "warn"),
  ].filter(Boolean);
  return chips.length > 0 && chips;
}

const moved = (rows, size, where) => (rows || size) && [rows ? number(rows) : "–", size && h("small", {}, bytes(size), where)];
const rowsOut = (rows, shuffled, result) => moved(rows, shuffled + result, result && " to driver");

function skewOf({ skew, numCompleteTasks }) {
  if (!skew || numCompleteTasks < 2) return null;
  const ratio = (most, median, least, what) => {
    const times = Math.max(most / Math.max(median, 1), 1);
    const text = `${times.toFixed(times < 10 ? 1 : 0)}× ${what}`;
    return times >= SKEW.ratio && most >= least ? chip(text, "warn") : text;
  };
  return [
    ratio(skew.maxDuration, skew.medianDuration, SKEW.millis, "time"),
    skew.maxBytes > 0 && h("small", {}, ratio(skew.maxBytes, skew.medianBytes, SKEW.bytes, "data")),
  ];
}

function stageTable(stages, pathOf) {
  const tasks = (one) => progress(one.numCompleteTasks, one.numTasks, statusOf(one)[1]);
  const hasTroubles = stages.some(troubles);
  return table("stages", stages, [
    ["Stage", (one) => [link(pathOf(one), stageName(one)), h("small", {}, site(one.name))], "text"],
    ["Status", status],
    ["Tasks", (one) => !one.reused && tasks(one)],
    ["Time", (one) => one.submissionTime && duration(one.duration), "number"],
    ["Rows in", (one) => moved(one.inputRecords + one.shuffleReadRecords, one.inputBytes + one.shuffleReadBytes), "number",
      "Read from files, the cache and earlier stages. Rows of Parquet files and of Python collections are not counted."],
    ["Rows out", (one) => rowsOut(one.shuffleWriteRecords + one.resultRecords, one.shuffleWriteBytes, one.resultSize), "number",
      "Left for the next stage, or sent to the driver."],
    ["Spill", (one) => one.diskBytesSpilled && bytes(one.diskBytesSpilled), "number", "Written to disk for want of memory."],
    ["Skew", skewOf, "number", "The slowest task against the median one, and the same for the data that they read."],
    ...(hasTroubles ? [["Problems", troubles]] : []),
  ]);
}

function failedTasks(stages, shownAlready) {
  const failed = tasksOf(stages).filter((task) => task.errorMessage);
  const groups = [...Map.groupBy(failed, (task) => `${stageName(task.stage)}\n${task.errorMessage}`)];
  const entries = groups.map(([key, tasks]) => {
    const [cause, ...rest] = tasks[0].errorMessage.split("\n\n");
    const partitions = [...new Set(tasks.map((task) => task.index))];
    const nodes = [...new Set(tasks.map((task) => task.executorId))].join(", ");
    const times = tasks.length > partitions.length ? `, ${tasks.length} times` : "";
    const place = `${stageName(tasks[0].stage)}, partition ${partitions.join(", ")}`;
    const line = [h("b", {}, place), ` on ${nodes}${times}: ${cause}`];
    if (!rest.length) return h("p", { class: "plain" }, line);
    const open = !shownAlready && groups.length === 1 ? "" : null;
    return h("details", { "data-key": key, open }, h("summary", {}, line), h("pre", {}, rest.join("\n\n")));
  });
  return entries.length > 0 && section("Failed tasks", "", entries);
}

function recovery(job, nodes) {
  if (job.status === "FAILED" || !troubles(job)) return null;
  const { numFailedTasks: failed, numRebuiltPartitions: rebuilt } = job;
  const isMeanwhile = (at) => at >= job.submissionTime && !(at > job.completionTime);
  const parts = [
    ...nodes.filter((node) => isMeanwhile(node.removeTime)).map((node) => `The node ${node.id} was lost.`),
    failed && `${counted(failed, "task")} failed and ${failed === 1 ? "was" : "were"} tried again.`,
    rebuilt && `${counted(rebuilt, "lost partition")} ${rebuilt === 1 ? "was" : "were"} rebuilt from ${rebuilt === 1 ? "its" : "their"} lineage.`,
  ];
  return notice("warn", job.status === "RUNNING" ? "Recovering" : "Recovered", h("p", {}, parts.filter(Boolean).join(" ")));
}

function timelineSection(stages, nodes) {
  const ended = stages.reduce((sum, one) => sum + one.numCompleteTasks + one.numFailedTasks + one.numKilledTasks, 0);
  const kept = tasksOf(stages).filter((task) => task.status !== "RUNNING").length;
  const hint = kept < ended ? `Only the latest ${number(kept)} of ${counted(ended, "task")} are remembered.` : "Each bar is a task. Time in which a worker starts is left blank.";
  return section("Tasks by node", hint, timeline(stages, nodes));
}

const GRAPH_HINT = "Each arrow is a shuffle, which moves rows between tasks.";

function jobsView([jobs]) {
  const count = (wanted) => jobs.filter((job) => job.status === wanted).length;
  const summary = `${count("RUNNING")} running, ${count("SUCCEEDED")} succeeded, ${count("FAILED")} failed`;
  if (!jobs.length) return section("Jobs", "", faint("No job has run. Every action, such as count() or a write, starts one."));
  const tasks = (job) => progress(job.numCompletedTasks, job.numTasks - job.numReusedTasks, statusOf(job)[1]);
  return section("Jobs", summary, table("jobs", jobs, [
    ["Job", (job) => link(`jobs/${job.jobId}`, `Job ${job.jobId}`)],
    ["Description", (job) => named(`jobs/${job.jobId}`, job.description, job.name, job.failureReason), "text"],
    ["Status", status],
    ["Tasks", tasks],
    ["Started", (job) => clock(job.submissionTime), "number"],
    ["Time", (job) => duration(job.duration), "number"],
    ["Problems", troubles],
  ]));
}

function jobView([job, stages, nodes]) {
  const pathOf = (stage) => `jobs/${job.jobId}/stages/${stage.stageId}/${stage.attemptId}`;
  return [
    heading(
      `Job ${job.jobId}: ${job.description ?? shortSite(job.name)}`,
      job,
      job.description && site(job.name),
      job.jobGroup && `Group ${job.jobGroup}`,
      job.jobTags.length && `Tags: ${job.jobTags.join(", ")}`,
      ...job.queryIds.map((id) => link(`queries/${id}`, `Plan of query ${id}`)),
    ),
    job.failureReason && notice("bad", "Why it failed", preformatted("error", job.failureReason)),
    recovery(job, nodes),
    section("Stage graph", stages.length > 1 ? GRAPH_HINT : "", stageGraph(stages, pathOf)),
    timelineSection(stages, nodes),
    section("Stages", "", stageTable(stages, pathOf)),
    failedTasks(stages, job.failureReason),
  ];
}

function taskTable(tasks) {
  const measured = (cell) => (task) => task.taskMetrics && cell(task.taskMetrics);
  const read = ({ inputMetrics: own, shuffleReadMetrics: shuffled }) =>
    moved(own.recordsRead + shuffled.recordsRead, own.bytesRead + shuffled.bytesRead);
  const written = ({ shuffleWriteMetrics: shuffled, resultRecords, resultSize }) =>
    rowsOut(shuffled.recordsWritten + resultRecords, shuffled.bytesWritten, resultSize);
  return table("tasks", tasks, [
    ["Partition", (task) => `${task.index}${task.attempt ? `, try ${task.attempt + 1}` : ""}`],
    ["Status", (task) => [status(task), task.numRebuiltPartitions && chip("Rebuilt", "warn")]],
    ["Node", (task) => task.executorId],
    ["Started", (task) => clock(task.launchTime), "number"],
    ["Time", (task) => duration(task.duration), "number"],
    ["Rows in", measured(read), "number"],
    ["Rows out", measured(written), "number"],
    ["Spill", measured((metrics) => metrics.diskBytesSpilled && bytes(metrics.diskBytesSpilled)), "number"],
  ]);
}

function stageView([stages, nodes], jobId, stageId, attemptId) {
  const runs = stages.filter((one) => one.stageId === Number(stageId));
  const stage = runs.find((one) => one.attemptId === Number(attemptId)) ?? runs.at(-1);
  if (!stage) return notice("idle", `Job ${jobId} has no stage ${stageId}.`);
  const tasks = tasksOf([stage]).sort((a, b) => b.duration - a.duration);
  const hint = tasks.length > TASKS_LISTED ? `The slowest ${TASKS_LISTED}.` : "The slowest first.";
  const back = link(`jobs/${jobId}`, `Part of job ${jobId}`);
  return [
    heading(`${stageName(stage)}: ${shortSite(stage.name)}`, stage, counted(stage.numTasks, "task"), back),
    stage.plan
      ? section("Plan", "Read it from the bottom up.", preformatted("plan", stage.plan))
      : section("Steps", "", preformatted("steps", stepsOf(stage).join("\n"))),
    tasks.length > 0 && timelineSection([stage], nodes),
    failedTasks([stage]),
    tasks.length > 0 && section("Tasks", hint, taskTable(tasks.slice(0, TASKS_LISTED))),
  ];
}

function queriesView([queries]) {
  if (!queries.length) return section("Queries", "", faint("No query of DataFrames or SQL has run."));
  const description = (query) => (query.description === query.name ? null : query.description);
  return section("Queries", "A query runs as one job or several.", table("queries", queries.toReversed(), [
    ["Query", (query) => link(`queries/${query.id}`, `Query ${query.id}`)],
    ["Description", (query) => named(`queries/${query.id}`, description(query), query.name, query.errorMessage), "text"],
    ["Status", status],
    ["Jobs", (query) => jobsOf(query).length > 0 && jobLinks(jobsOf(query)), "text"],
    ["Started", (query) => clock(query.submissionTime), "number"],
    ["Time", (query) => duration(query.duration), "number"],
  ]));
}

function queryView([query]) {
  const pathOf = (stage) => `jobs/${stage.jobId}/stages/${stage.stageId}/${stage.attemptId}`;
  const [jobs, hasStages] = [jobsOf(query), query.stages.length > 0];
  return [
    heading(`Query ${query.id}: ${shortSite(query.description)}`, query, jobs.length && jobLinks(jobs)),
    query.errorMessage && notice("bad", "Why it failed", preformatted("error", query.errorMessage)),
    hasStages && section("Stage graph", query.stages.length > 1 ? GRAPH_HINT : "", stageGraph(query.stages, pathOf)),
    query.planDescription && section("Plan", "Read it from the bottom up.", preformatted("plan", query.planDescription)),
    hasStages && section("Stages", "", stageTable(query.stages, pathOf)),
  ];
}

function cacheView([datasets]) {
  if (!datasets.length) return section("Cache", "", faint("Nothing is cached. What cache() and persist() keep appears here once a job has computed it."));
  const level = ({ storageLevel: text }) =>
    text.match(/Memory|Disk/g).reverse().join(" and ").toLowerCase() + text.replace(/.* (\d+)x.*/, ", $1 copies").replace(", 1 copies", "");
  const holder = (one) =>
    h("div", {}, `${one.address}: ${counted(one.numCachedPartitions, "partition")}, ${bytes(one.memoryUsed + one.diskUsed)}`);
  return section("Cache", "A partition that is missing here is computed when a job needs it.", table("cache", datasets, [
    ["Dataset", (one) => [site(one.name), h("small", {}, `RDD ${one.id}`)], "text"],
    ["Kept in", level],
    ["Partitions", (one) => progress(one.numCachedPartitions, one.numPartitions, "good")],
    ["In memory", (one) => one.memoryUsed && bytes(one.memoryUsed), "number"],
    ["On disk", (one) => one.diskUsed && bytes(one.diskUsed), "number"],
    ["Where", (one) => one.dataDistribution.map(holder)],
  ]));
}

function nodesView([nodes]) {
  const whileAlive = (cell) => (node) => node.isActive && cell(node);
  return section("Nodes", "The machines that run tasks.", table("nodes", nodes, [
    ["Node", (node) => node.id],
    ["Status", (node) => (node.isActive ? chip("Alive", "good") : chip(`Lost at ${clock(node.removeTime)}`, "bad"))],
    ["Cores", whileAlive((node) => number(node.totalCores)), "number"],
    ["Running tasks", whileAlive((node) => number(node.activeTasks)), "number"],
    ["Done", (node) => number(node.completedTasks), "number"],
    ["Failed", (node) => number(node.failedTasks), "number"],
    ["Time in tasks", (node) => duration(node.totalDuration), "number"],
    ["Cache", whileAlive((node) => progress(node.memoryUsed, node.maxMemory, "busy", `${bytes(node.memoryUsed)} of ${bytes(node.maxMemory)}`))],
  ]));
}

function settingsView([{ sparkProperties }]) {
  return section("Settings", "Those that were set. Secrets are hidden.", table("settings", sparkProperties, [
    ["Name", ([name]) => name, "text"],
    ["Value", ([, value]) => value, "text"],
  ]));
}
