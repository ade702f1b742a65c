// Shows the snapshot that the page carries, and fetches new ones while the search runs.

const REFRESH_MS = 2000;

const PHASES = { finals: "Scoring the finalists", members: "Training the members", model: "Training the final model" };
const signed = (value) => (value < 0 ? "" : "+") + decimal(value);

function showHeader({ status, summary }) {
  const { best, test } = status;
  Object.assign(byId("state"), { textContent: status.state, className: status.state });
  Object.assign(byId("progress"), { max: status.trials_total, value: status.trials_done });
  const gain = summary?.gain;
  const column = summary?.best_column;
  byId("notes").textContent = [
    `Seed ${status.seed}.`,
    status.simulated && "The data is simulated, so these figures say nothing about real traffic.",
    column && `The best single column, “${column.name}”, has an accuracy of ${percent(column.accuracy)}.`,
    summary?.cut && `The time limit ended the search after ${summary.cut.max_trials} trials.`,
    gain && gain.low <= 0 && "The search gained nothing for sure over the baseline.",
    status.error,
  ].filter(Boolean).join(" ");
  const left = status.seconds_left;
  showFigures({
    Trials: `${status.trials_done} of ${status.trials_total}`,
    "Best [L, N, V]": best && individual(best),
    T: decimal(best?.fitness),
    AC_0: decimal(best?.ac_clean),
    AC_noise: decimal(best?.ac_noise),
    "Gain over the baseline (95%)": gain && `${signed(gain.mean)} (${signed(gain.low)} to ${signed(gain.high)})`,
    [PHASES[status.phase]]: status.phase_done != null && percent(status.phase_done),
    Workers: status.state === "running" && String(status.workers),
    "Time left": left != null && (left < 120 ? `${left} s` : `${Math.round(left / 60)} min`),
    "Test accuracy": percent(test.accuracy),
    "Detection rate": percent(test.detection_rate),
    "False alarms": percent(test.false_alarm_rate),
  });
}

function show(snapshot) {
  showHeader(snapshot);
  drawSearch(snapshot);
  fillTrials(snapshot);
  fillWorkers(snapshot);
  document.querySelectorAll(".ended").forEach((section) => { section.hidden = !snapshot.summary; });
  if (snapshot.summary) fillEnd(snapshot.summary);
  const { settings, summary, pictures } = snapshot;
  byId("tested").hidden = !pictures;
  if (pictures) showDetector(pictures, summary.test);
  const files = Object.entries(settings).filter(([name]) => name.startsWith("files."));
  showFacts({ ...Object.fromEntries(files), ...(summary && { "Model's weights": count(summary.weights) }), ...(pictures && modelFacts(pictures)), ...settings });
}

// It keeps asking after a failure, since a restarted coordinator has the same address and token.
async function refresh() {
  const started = performance.now();
  try {
    show(await (await fetch(`data${location.search}`)).json());
  } catch {
    Object.assign(byId("state"), { textContent: "no answer", className: "" });
    byId("notes").textContent = "The coordinator does not answer. If its search has ended, open report.html in the run folder.";
  }
  setTimeout(refresh, Math.max(REFRESH_MS, 5 * (performance.now() - started)));
}

const carried = JSON.parse(byId("snapshot").textContent);
show(carried);
if (carried.status.state === "running") setTimeout(refresh, REFRESH_MS);
