// A model at work on a file: its figures and pictures, in the sections that apply to that file.

const [NORMAL_COLOUR, ATTACK_COLOUR, INCIDENT_COLOUR] = ["#0b6bb5", "#c62f26", "#e08a00"];
const PERCENT_TICKS = { maxRotation: 0, callback: (value) => `${Number((100 * value).toPrecision(3))}%` };
const RATE_AXIS = { min: 0, max: 1, ticks: PERCENT_TICKS };
const count = (value) => value.toLocaleString("en");

function addSection(title, note, content, className = "") {
  const heading = element("h2", note ? [title, element("small", note)] : title);
  byId("detector").append(element("section", [heading, ...[content].flat()], { className }));
}

const canvas = (id, height) => element("figure", element("canvas", "", { id }), height ? { style: `height: ${height}px` } : {});
const table = (id) => element("div", element("table", "", { id }), { className: "scroll" });
const line = (label, data, colour, more = {}) => (
  { label, data, showLine: true, pointRadius: 0, pointHitRadius: 3, borderColor: colour, backgroundColor: colour, ...more }
);
const thresholdLine = (ends) => line("Threshold", ends, "#1c2430", { borderDash: [5, 4], borderWidth: 1, pointStyle: "line" });

function showRates(test) {
  const row = (name, key, show = percent) => ({ name, value: show(test[key]), interval: test.intervals[key]?.map(show).join(" to ") });
  addSection("Figures", `${count(test.rows)} labelled rows`, element("table", "", { id: "rates" }));
  fillTable("rates", [textColumn("Figure", "name"), numberColumn("Value", "value"), numberColumn("95% interval", "interval", (text) => text ?? "")], [
    row("Accuracy", "accuracy"),
    row("Detection", "detection_rate"),
    row("False alarms", "false_alarm_rate"),
    row("Precision", "precision"),
    row("F1", "f1", decimal),
    row("ROC AUC", "roc_auc", decimal),
    row("Average precision", "average_precision", decimal),
    ...test.detection_at.map((point) => ({ name: `Detection at ${100 * point.false_alarm_rate}% false alarms`, value: percent(point.detection_rate) })),
    row("Macro-F1 of known types", "macro_f1", decimal),
  ]);
}

function showHistogram({ histogram, model }) {
  addSection("Scores", "The last bin also holds all higher scores.", canvas("histogram"));
  const { start, width } = histogram;
  const outline = (label, counts, colour) => {
    const total = counts.reduce((sum, rows) => sum + rows);
    const steps = [...counts, 0].map((rows, bin) => ({ x: start + bin * width, y: rows / total, note: `${label}: ${count(rows)}` }));
    return total ? [line(label, steps, colour, { stepped: true, fill: true, borderWidth: 1, backgroundColor: `${colour}44` })] : [];
  };
  const labelled = [...outline("Normal rows", histogram.normal, NORMAL_COLOUR), ...outline("Attacks", histogram.attack, ATTACK_COLOUR)];
  const series = [...labelled, ...outline(labelled.length ? "Unlabelled rows" : "Rows", histogram.unlabelled, labelled.length ? GREY : NORMAL_COLOUR)];
  const top = Math.max(0, ...series.flatMap(({ data }) => data.map(({ y }) => y)));
  plot("histogram", { text: "Score" }, { text: "Share of its kind", min: 0, ticks: PERCENT_TICKS },
    [...series, thresholdLine([0, top].map((y) => ({ x: model.threshold, y })))]);
}

function showCurves({ curve: points }, test) {
  const own = (x, y) => ({ label: "The model's threshold", data: x == null || y == null ? [] : [{ x, y }], pointRadius: 5, clip: false, order: -1 });
  const along = (x, y) => line("Every threshold", points.map((point) => ({ x: x(point), y: point[y] })), NORMAL_COLOUR, { clip: 2 });
  // A logarithmic axis has no zero, so it starts below one false alarm, and none are drawn there.
  const normalRows = test.confusion.true_negatives + test.confusion.false_positives;
  const min = 10 ** Math.floor(Math.log10(0.99 / normalRows));
  const decades = (axis) => { axis.ticks = axis.ticks.filter(({ value }) => Math.abs(Math.log10(value) - Math.round(Math.log10(value))) < 1e-9); };
  addSection("ROC curve", `Area ${decimal(test.roc_auc)}`, canvas("roc"));
  plot("roc", { text: "False alarms", type: "logarithmic", min, max: 1, ticks: PERCENT_TICKS, afterBuildTicks: decades }, { text: "Detection", ...RATE_AXIS },
    [along((point) => Math.max(min, point.false_alarm_rate), "detection_rate"), own(Math.max(min, test.false_alarm_rate), test.detection_rate)]);
  addSection("Precision against recall", `Average precision ${decimal(test.average_precision)}`, canvas("precision"));
  plot("precision", { text: "Recall", ...RATE_AXIS }, { text: "Precision", ...RATE_AXIS },
    [along((point) => point.detection_rate, "precision"), own(test.detection_rate, test.precision)]);
}

function showFaults(test) {
  const { confusion, faults } = test;
  addSection("Under Gaussian noise", "", canvas("noise"));
  const levels = [{ ...test, level: 0 }, ...faults.filter(({ fault }) => fault === "gaussian")];
  plot("noise", { text: "Variance, Q" }, { text: "Rate", ...RATE_AXIS }, [
    curve("Accuracy", levels, "level", "accuracy"),
    curve("False alarms", levels, "level", "false_alarm_rate"),
    curve("Detection", levels, "level", "detection_rate"),
  ]);
  addSection("Confusion matrix", "", [table("confusion"), element("h2", "With faulty cells"), table("faults")]);
  fillTable("confusion", [textColumn("Label", "label"), numberColumn("Called normal", "passed"), numberColumn("Called attack", "alerts")], [
    { label: "normal", passed: confusion.true_negatives, alerts: confusion.false_positives },
    { label: "attack", passed: confusion.false_negatives, alerts: confusion.true_positives },
  ]);
  fillTable("faults", [
    textColumn("Fault", "fault"),
    numberColumn("Level", "level"),
    numberColumn("Accuracy", "accuracy", percent),
    numberColumn("Detection", "detection_rate", percent),
    numberColumn("False alarms", "false_alarm_rate", percent),
  ], faults.filter(({ fault }) => fault !== "gaussian"));
}

function showTypes({ attack_types, type_confusion }) {
  addSection("Detection by attack type", "", table("types"), "wide");
  fillTable("types", [
    textColumn("Type", "name"),
    { ...textColumn("Note", "unseen"), show: (unseen) => (unseen ? "not in training" : "") },
    numberColumn("Rows", "rows"),
    numberColumn("Detected", "detection_rate", (rate) => [percent(rate), element("meter", "", { value: rate })]),
    numberColumn("95% interval", "interval", (ends) => ends.map(percent).join(" to ")),
  ], attack_types);
  if (!type_confusion) return;
  const { labels, called, counts } = type_confusion;
  const used = [...called.keys()].filter((column) => counts.some((row) => row[column]));
  addSection("What each type was called", "", table("type-confusion"), "wide");
  fillTable("type-confusion", [textColumn("Label", "label"), ...used.map((column) => numberColumn(called[column], column))],
    labels.map((label, index) => ({ label, ...counts[index] })));
}

function modelFacts({ model }) {
  return {
    "Model's [L, N, V]": individual(model),
    "Model's size": `${count(model.bytes)} bytes, for ${count(model.columns)} columns`,
    Threshold: decimal(model.threshold),
    "False-alarm budget": percent(model.false_alarms),
    "Window, rows": model.window,
    "History, rows": model.history,
  };
}

function showFacts(facts) {
  fillTable("facts", [textColumn("Name", "name"), textColumn("Value", "value")], Object.entries(facts).map(([name, value]) => ({ name, value: String(value) })));
}

// `test` holds the figures, if the rows had labels.
function showDetector(pictures, test) {
  if (byId("detector").children.length) return;
  if (pictures.timeline) showTimeline(pictures);
  if (pictures.incidents) showIncidents(pictures);
  if (test) showRates(test);
  showHistogram(pictures);
  if (!test) return byId("histogram").closest("section").classList.add("wide");
  if (pictures.curve.length) showCurves(pictures, test);
  showFaults(test);
  if (test.attack_types.length) showTypes(test);
}
