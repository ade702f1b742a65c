// Rows in time order: the score, the columns behind it and their readings, on one axis of stretches.
// Several machines stand one after another.

// The charts line up because their vertical axes are equally wide.
const AXIS_WIDTH = 130;
const HEAT_ROW_HEIGHT = 15;
const shortened = (name) => (name.length > 20 ? `${name.slice(0, 19)}…` : name);
const when = ({ row, time }) => time ?? `row ${count(row)}`;
const whenAndWhere = (label) => [label.machine, when(label)].filter(Boolean).join(", ");

// Calls `paint` with the left edge and the width of each stretch, before the chart's lines are drawn.
function underlay(edges, paint) {
  const beforeDatasetsDraw = (chart) => {
    const pixels = edges.map((row) => Math.round(chart.scales.x.getPixelForValue(row)));
    chart.ctx.save();
    pixels.slice(1).forEach((right, stretch) => paint(chart, stretch, pixels[stretch], Math.max(1, right - pixels[stretch])));
    chart.ctx.restore();
  };
  return { beforeDatasetsDraw };
}

function showTimeline({ timeline, model, ceiling }) {
  const { labels, highest, median, has_attack, has_incident, columns, rows_in_stretch } = timeline;
  const edges = [...labels.keys(), labels.length];
  const text = labels.some(({ time }) => time) ? "Time" : "Row";
  const tick = ({ row, time, machine }) => [time ?? count(row), machine].filter(Boolean);
  const ticks = { includeBounds: false, precision: 0, maxRotation: 0, maxTicksLimit: 8, callback: (stretch) => labels[stretch] && tick(labels[stretch]) };
  // Labels may overhang the ends, so that all charts stay equally wide.
  const rowAxis = (display) => ({ text, min: 0, max: labels.length, title: { display, text }, grid: { drawOnChartArea: false }, ticks, afterFit: (scale) => { scale.paddingLeft = scale.paddingRight = 0; } });
  const aligned = (axis) => ({ ...axis, afterFit: (scale) => { scale.width = AXIS_WIDTH; } });
  const trace = (label, values, colour, most = Infinity) => {
    const point = (value, stretch) => ({ x: edges[stretch], y: value == null ? NaN : Math.min(value, most), note: `${label} at ${whenAndWhere(labels[stretch])}: ${value}` });
    return line(label, values.map(point), colour, { borderWidth: 1, clip: 2 });
  };
  const attackShade = `${ATTACK_COLOUR}2a`;
  const marks = (withIncidents) => underlay(edges, ({ ctx, chartArea }, stretch, left, width) => {
    ctx.fillStyle = attackShade;
    if (has_attack[stretch]) ctx.fillRect(left, chartArea.top, width, chartArea.height);
    ctx.fillStyle = INCIDENT_COLOUR;
    if (withIncidents && has_incident[stretch]) ctx.fillRect(left, chartArea.top - 8, width, 6);
  });
  const key = (label, colour) => line(label, [], colour, { pointStyle: "rect", borderWidth: 0 });
  const isThinned = rows_in_stretch > 1;

  const note = isThinned ? `Each point stands for ${count(rows_in_stretch)} rows.` : "";
  const isCut = highest.some((score) => score > ceiling);
  addSection("Score over time", `${note} ${isCut ? "Higher scores are drawn at the top." : ""}`.trim(), canvas("timeline"), "wide");
  plot("timeline", rowAxis(true), aligned({ text: "Score", max: ceiling, ticks: { includeBounds: false } }), [
    trace(isThinned ? "Highest score" : "Score", highest, NORMAL_COLOUR, ceiling),
    ...(isThinned ? [trace("Median", median, GREY, ceiling)] : []),
    thresholdLine([edges[0], edges.at(-1)].map((x) => ({ x, y: model.threshold }))),
    key("Incident", INCIDENT_COLOUR),
    ...(has_attack.includes(true) ? [key("True attack", attackShade)] : []),
  ], {}, marks(true));
  if (!columns.length) return;

  const peak = isThinned ? " Each point is the highest-scoring row of its stretch." : "";
  addSection("Contributions", `Each column's share of what the guard finds unusual, in red where the row raised an alert.${peak}`, canvas("heat", HEAT_ROW_HEIGHT * columns.length + 50), "wide");
  const heat = underlay(edges, ({ ctx, chartArea }, stretch, left, width) => {
    const isAlert = highest[stretch] >= model.threshold;
    const height = chartArea.height / columns.length;
    ctx.fillStyle = isAlert ? ATTACK_COLOUR : GREY;
    columns.forEach(({ shares }, place) => {
      ctx.globalAlpha = Math.min(1, shares[stretch] / (isAlert ? 50 : 100));
      ctx.fillRect(left, chartArea.top + place * height, width, height - 1);
    });
  });
  const names = { type: "category", labels: columns.map(({ name }) => shortened(name)), offset: true, title: { display: false }, grid: { display: false }, ticks: { autoSkip: false } };
  plot("heat", rowAxis(false), aligned(names), [], { legend: { display: false } }, heat);

  const sensors = columns.filter(({ read }) => read.length);
  if (!sensors.length) return;
  addSection("The leading sensors", `What each read, and what the other readings and the past led the guard to expect.${peak}`, sensors.map((_, place) => canvas(`sensor-${place}`, place ? 130 : 160)), "wide");
  sensors.forEach(({ name, read, expected }, place) => plot(`sensor-${place}`, rowAxis(false), aligned({ text: shortened(name) }),
    [trace("Read", read, NORMAL_COLOUR), trace("Expected", expected, INCIDENT_COLOUR)], { legend: { display: !place } }, marks(false)));
}

function showIncidents({ incidents: { count: total, lines, changes } }) {
  const flat = ({ first, last, ...rest }) => ({ ...first, from: when(first), to: last && when(last), ...rest });
  const start = (rows) => [
    numberColumn("First row", "row", count),
    ...(rows.some(({ first }) => first.machine) ? [textColumn("Machine", "machine")] : []),
    textColumn("From", "from"),
  ];
  if (lines.length) {
    addSection("Incidents", total > lines.length ? `The ${lines.length} of ${count(total)} that score highest.` : "", table("incidents"), "wide");
    fillTable("incidents", [
      ...start(lines),
      textColumn("To", "to"),
      numberColumn("Alerts", "alerts", count),
      numberColumn("Peak score", "peak_score", (score) => score.toFixed(1)),
      ...(lines.some(({ attack_rows }) => attack_rows != null) ? [numberColumn("Attack rows", "attack_rows", (rows) => rows ?? DASH)] : []),
      { ...textColumn("Leading columns", "columns"), show: (names) => names.join(", ") },
    ], lines.map(flat));
  }
  if (!changes.length) return;
  addSection("New baselines", "How far each was from training, once a change had held for long.", table("baselines"), "wide");
  fillTable("baselines", [...start(changes), textColumn("Baseline", "baseline")], changes.map(flat));
}
