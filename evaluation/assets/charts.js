// The charts. Each is made once and then given new data, so that hidden series stay hidden.

const SERIES_COLOURS = ["#0b6bb5", "#e08a00", "#17794a"];
const GREY = "#9aa3b0";

Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;
Chart.defaults.plugins.legend.labels.usePointStyle = true;
Chart.defaults.plugins.legend.labels.boxHeight = 7;

// Draws `series` on the canvas `id`. A point's `note`, if it has one, is its tooltip. `painter` may
// draw more.
function plot(id, x, y, series, plugins = {}, painter = {}) {
  const axis = ({ text, ...more }) => ({ title: { display: true, text }, ...more });
  const label = ({ raw, dataset }) => raw.note ?? `${dataset.label} at ${raw.x}: ${decimal(raw.y)}`;
  const chart = Chart.getChart(id) ?? new Chart(id, {
    type: "scatter",
    plugins: [painter],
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
