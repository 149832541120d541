// The views of streams, whether DStreams or queries of Structured Streaming.

const BATCHES_LISTED = 100;
const CHART = { width: 300, height: 120, top: 16, bottom: 104 };

const rate = (rows) => `${number(Math.round(rows))} rows/s`;
// The title, the field of a batch, and how its value reads.
const MEASURES = [
  ["Input rate", "inputRowsPerSecond", rate],
  ["Batch time", "duration", duration],
  ["Delay", "schedulingDelay", duration, "How long the batch had been due when it started."],
  ["State", "numStateRows", (rows) => counted(rows, "row")],
];

const streamName = (stream) => stream.name ?? `Stream ${stream.id}`;
const measuresOf = (batches) => MEASURES.filter(([, field]) => batches.some((batch) => field in batch));

function measureColumns(batches, batchOf) {
  return measuresOf(batches).map(([title, field, text, explanation]) => {
    const size = (batch) => field === "numStateRows" && batch.stateBytes > 0 && h("small", {}, bytes(batch.stateBytes));
    const cell = (batch) => batch && field in batch && [text(batch[field]), size(batch)];
    return [title, (row) => cell(batchOf(row)), "number", explanation];
  });
}

function chart(batches, [title, field, text], at) {
  const values = batches.map((batch) => batch[field] ?? 0);
  const most = Math.max(...values, 1);
  const { width, height, top, bottom } = CHART;
  const level = values.length > 1 ? values : [...values, ...values];
  const points = level.map((value, index) => `${(index * width) / (level.length - 1)},${bottom - (value / most) * (bottom - top)}`).join(" ");
  return section(title, `Latest ${text(values.at(-1))}`, svg(
    "svg",
    { class: `chart ${hue(at)}`, viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": title },
    [top, bottom].map((y) => svg("line", { x1: 0, x2: width, y1: y, y2: y })),
    svg("polygon", { points: `0,${bottom} ${points} ${width},${bottom}` }),
    svg("polyline", { points }),
    svg("text", { x: 0, y: top - 5 }, text(most)),
    svg("text", { x: 0, y: height - 2 }, clock(batches[0].submissionTime)),
    svg("text", { x: width, y: height - 2, "text-anchor": "end" }, clock(batches.at(-1).submissionTime)),
  ));
}

function streamsView([streams]) {
  if (!streams.length) return section("Streams", "", faint("No stream has been started."));
  const name = (one) => [
    link(`streams/${one.id}`, streamName(one)),
    h("small", {}, one.sources ? `${one.kind}, from ${one.sources}` : one.kind),
  ];
  return section("Streams", "Rates, times and state are those of the latest batch.", table("streams", streams, [
    ["Stream", name, "text"],
    ["Status", status],
    ["Started", (one) => clock(one.submissionTime), "number"],
    ["Batches", (one) => number(one.numBatches), "number"],
    ...measureColumns(streams.flatMap((one) => one.batches), (one) => one.batches.at(-1)),
  ]));
}

function streamView([stream]) {
  const { batches, numBatches, numInputRows } = stream;
  const hint = numBatches > BATCHES_LISTED ? `The latest ${BATCHES_LISTED} of ${number(numBatches)}.` : "The latest first.";
  return [
    heading(streamName(stream), stream, stream.kind, stream.sources && `From ${stream.sources}`, numInputRows && counted(numInputRows, "row")),
    stream.failureReason && notice("bad", "Why it failed", preformatted("error", stream.failureReason)),
    h("div", { class: "charts" }, measuresOf(batches).map((measure, at) => chart(batches, measure, at))),
    batches.length === 0
      ? section("Batches", "", faint("No batch has ended."))
      : section("Batches", hint, table("batches", batches.slice(-BATCHES_LISTED).reverse(), [
        ["Batch", (batch) => number(batch.batchId)],
        ["Started", (batch) => clock(batch.submissionTime), "number"],
        ["Rows in", (batch) => "numInputRows" in batch && number(batch.numInputRows), "number"],
        ...measureColumns(batches, (batch) => batch),
      ])),
  ];
}
