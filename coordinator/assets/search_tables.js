// The tables of a search.

const geneName = (name) => name.replace("training.", "");
const genome = (one) => [individual(one), ...Object.entries(one.genes ?? {}).map(([name, value]) => `${geneName(name)}=${value}`)].join(" ");

const SCORE_COLUMNS = [
  numberColumn("Weights", "weights"),
  numberColumn("AC_0", "ac_clean", decimal),
  numberColumn("AC_noise", "ac_noise", decimal),
  numberColumn("T", "fitness", decimal),
];

function fillEnd({ front, finalists, baseline }) {
  const columns = [numberColumn("Trial", "trial", (trial) => String(trial ?? "")), textColumn("Individual", "name"), ...SCORE_COLUMNS];
  const named = (one) => ({ ...one, name: genome(one) + (baseline && genome(one) === genome(baseline) ? " (baseline)" : "") });
  fillTable("front", columns, front.map((one) => ({ ...one, name: individual(one) })));
  const apart = baseline && finalists.every((one) => genome(one) !== genome(baseline));
  fillTable("finalists", columns, [...finalists, ...(apart ? [baseline] : [])].map(named));
}

function fillTrials({ trials, space }) {
  fillTable("trials", [
    numberColumn("Trial", "trial"),
    numberColumn("Generation", "generation"),
    numberColumn("L", "layers"),
    numberColumn("N", "nodes"),
    numberColumn("V", "masking", (ratio) => ratio.toFixed(2)),
    ...space.slice(3).map(({ name }) => numberColumn(geneName(name), name)),
    ...SCORE_COLUMNS,
    { ...textColumn("State", "state"), show: (state, { reason }) => (reason ? `${state}: ${reason}` : state) },
    textColumn("Worker", "worker"),
    numberColumn("Seconds", "seconds", (seconds) => seconds.toFixed(2)),
  ], trials.map((trial) => ({ ...trial, ...trial.genes })));
}

function fillWorkers({ workers, status }) {
  const load = (running, { slots, state }) => (state === "gone" ? "" : [`${running} of ${slots}`, element("meter", "", { max: slots, value: running })]);
  fillTable("workers", [
    textColumn("Name", "name"),
    ...(status.state === "running" ? [textColumn("State", "state"), numberColumn("Busy slots", "running", load)] : []),
    numberColumn("Trials", "trials"),
    numberColumn("Retries", "retries"),
  ], Object.entries(workers).map(([name, worker]) => ({ name, ...worker })));
}
