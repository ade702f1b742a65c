// The charts of a search.

// Left to itself, a log axis labels only the powers of ten.
const LOG_TICKS = { maxRotation: 0, autoSkip: false, callback: (value) => (/^[125]e/.test(Number(value.toPrecision(3)).toExponential()) ? String(Number(value.toPrecision(3))) : "") };
// A browser grows slow beyond this many points.
const MOST_POINTS = 3000;

// `x` and `y` give a trial's coordinates.
function dots(trials, x, y) {
  const note = (trial) => `${genome(trial)} ${trial.fitness == null ? trial.state : `T ${decimal(trial.fitness)}`}`;
  return trials.map((trial) => ({ x: x(trial), y: y(trial), note: note(trial) }));
}

// Evenly spaced `rows`, always with the last.
function thinned(rows) {
  const step = Math.ceil(rows.length / MOST_POINTS);
  return rows.filter((_, index) => (rows.length - 1 - index) % step === 0);
}

function drawSearch({ generations, trials, status, space, summary }) {
  const generationAxis = { text: "Generation", min: 0, suggestedMax: status.generations_total - 1, ticks: { precision: 0 } };
  plot("fitness", generationAxis, { text: "T" }, [
    curve("Best", thinned(generations), "generation", "best"),
    curve("Mean", thinned(generations), "generation", "mean"),
  ]);

  const trained = trials.filter((trial) => trial.state !== "repeat");
  const scored = thinned(trained.filter((trial) => trial.fitness != null).sort((a, b) => a.fitness - b.fitness));
  const unscored = thinned(trained.filter((trial) => trial.fitness == null));
  const front = summary?.front ?? [];
  const withFront = (x, y) => [
    { label: "Front", data: dots(front, x, y), pointRadius: 4, borderWidth: 0, backgroundColor: SERIES_COLOURS[1] },
    { label: "Trials", data: dots(scored, x, y), borderWidth: 0, backgroundColor: SERIES_COLOURS[0] },
  ];
  plot("accuracy", { text: "AC_0" }, { text: "AC_noise" }, withFront((trial) => trial.ac_clean, (trial) => trial.ac_noise));
  plot("size", { text: "Weights", type: "logarithmic", ticks: LOG_TICKS }, { text: "T" }, withFront((trial) => trial.weights, (trial) => trial.fitness));
  // A few collapsed networks would otherwise flatten the rest.
  const sound = scored.slice(Math.floor(scored.length / 10));
  space.filter(({ low, high }) => low < high).forEach((axis, index) => drawGene(`gene-${index}`, axis, sound, unscored, summary?.importance[axis.name]));
}

function drawGene(id, { name, low, high, log, listed, precision }, scored, unscored, importance) {
  if (!byId(id)) byId("genes").append(element("figure", element("canvas", "", { id })));
  const value = (trial) => trial.genes?.[name] ?? trial[name];
  const x = listed.length ? (trial) => listed.indexOf(value(trial)) : value;
  const numbers = log ? LOG_TICKS : { precision: precision === "whole" ? 0 : undefined };
  const ticks = listed.length ? { stepSize: 1, callback: (place) => String(listed[place]) } : numbers;
  const text = importance == null ? name : `${name}: ${Math.round(100 * importance)}% of the effect`;
  plot(id, { text, min: low, max: high, type: log ? "logarithmic" : "linear", ticks }, { text: "T" }, [
    { data: dots(scored, x, (trial) => trial.fitness), borderWidth: 0, clip: 6 },
    { data: dots(unscored, x, () => scored[0]?.fitness ?? 0), pointStyle: "crossRot", borderColor: GREY, borderWidth: 1, clip: 6 },
  ], { legend: { display: false } });
}
