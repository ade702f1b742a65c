// The charts. Each is made once and then given new data, so that hidden series stay hidden.

const SERIES_COLOURS = ["#0b6bb5", "#e08a00", "#17794a"];
// From the lowest fitness to the highest; it also reads in grey and to colour-blind eyes.
const RAMP = [[253, 215, 70], [70, 185, 120], [40, 115, 145], [68, 1, 84]];
// A browser grows slow beyond this many points.
const MOST_POINTS = 3000;

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.labels.usePointStyle = true;
Chart.defaults.plugins.legend.labels.boxHeight = 7;

// Draws `series` on the canvas `id`. A point's `note`, if it has one, is its tooltip.
function plot(id, x, y, series, plugins = {}) {
  const axis = ({ text, ...more }) => ({ title: { display: true, text }, ...more });
  const label = ({ raw, dataset }) => raw.note ?? `${dataset.label} at ${raw.x}: ${decimal(raw.y)}`;
  const chart = Chart.getChart(id) ?? new Chart(id, {
    type: "scatter",
    options: { scales: { x: axis(x), y: axis(y) }, plugins: { tooltip: { callbacks: { label } }, ...plugins } },
  });
  series.forEach((one, index) => {
    const colour = SERIES_COLOURS[index];
    chart.data.datasets[index] ??= { borderColor: colour, backgroundColor: colour, borderWidth: 2 };
    Object.assign(chart.data.datasets[index], one);
  });
  chart.update();
}

function curve(label, rows, x, y) {
  return { label, showLine: true, data: rows.map((row) => ({ x: row[x], y: row[y] })) };
}

function dots(trials, x, y) {
  const note = (trial) => `${individual(trial)} ${trial.fitness == null ? trial.state : `T ${decimal(trial.fitness)}`}`;
  return trials.map((trial) => ({ x: trial[x], y: trial[y], note: note(trial) }));
}

function depthName(layers) {
  return layers === 1 ? "1 layer" : `${layers} layers`;
}

// The colour at `share` of the way along the ramp.
function shade(share) {
  const position = share * (RAMP.length - 1);
  const low = Math.min(Math.floor(position), RAMP.length - 2);
  const mixed = RAMP[low].map((from, i) => Math.round(from + (position - low) * (RAMP[low + 1][i] - from)));
  return `rgb(${mixed})`;
}

// Evenly spaced `rows`, always with the last.
function thinned(rows) {
  const step = Math.ceil(rows.length / MOST_POINTS);
  return rows.filter((_, index) => (rows.length - 1 - index) % step === 0);
}

function drawSearch({ generations, trials, status }) {
  const generationAxis = { text: "Generation", min: 0, suggestedMax: status.generations_total - 1, ticks: { precision: 0 } };
  plot("fitness", generationAxis, { text: "T" }, [
    curve("Best", thinned(generations), "generation", "best"),
    curve("Mean", thinned(generations), "generation", "mean"),
  ]);

  const trained = trials.filter((trial) => trial.state !== "repeat");
  const scored = thinned(trained.filter((trial) => trial.fitness != null).sort((a, b) => a.fitness - b.fitness));
  const unscored = thinned(trained.filter((trial) => trial.fitness == null));
  const atDepth = (rows, layers) => rows.filter((trial) => trial.layers === layers);
  plot("accuracy", { text: "AC_0" }, { text: "AC_noise" }, [1, 2, 3].map((layers) => ({
    label: depthName(layers),
    data: dots(atDepth(scored, layers), "ac_clean", "ac_noise"),
    borderWidth: 0,
  })));

  // Colours follow rank, since a few collapsed networks would otherwise use up the ramp.
  const colours = new Map(scored.map((trial, rank) => [trial, shade((rank + 1) / scored.length)]));
  for (const layers of [1, 2, 3]) {
    const here = atDepth(scored, layers);
    plot(`depth-${layers}`, { text: "Nodes, N", min: 0, max: 128, ticks: { stepSize: 32 } }, { text: "Masking, V", min: 0, max: 1 }, [
      { data: dots(here, "nodes", "masking"), backgroundColor: here.map((trial) => colours.get(trial)), borderWidth: 0, pointRadius: 4.5, clip: 6 },
      { data: dots(atDepth(unscored, layers), "nodes", "masking"), pointStyle: "crossRot", borderColor: "#9aa3b0", borderWidth: 1, clip: 6 },
    ], { legend: { display: false }, title: { display: true, text: depthName(layers) } });
  }
  if (scored.length) {
    const ramp = element("span", "", { className: "ramp" });
    ramp.style.background = `linear-gradient(to right, ${RAMP.map((stop) => `rgb(${stop})`)})`;
    const [worst, best] = [scored[0], scored.at(-1)].map((trial) => decimal(trial.fitness));
    byId("scale").replaceChildren(`T by rank: ${worst}`, ramp, `${best}; × stopped early or failed`);
  }
}

function drawNoise(test) {
  const levels = [{ ...test, level: 0 }, ...test.faults.filter(({ fault }) => fault === "gaussian")];
  plot("noise", { text: "Variance, Q" }, { text: "Rate", min: 0, max: 1 }, [
    curve("Accuracy", levels, "level", "accuracy"),
    curve("False alarms", levels, "level", "false_alarm_rate"),
    curve("Detection", levels, "level", "detection_rate"),
  ]);
}
