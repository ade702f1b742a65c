// Shows the report of `evaluate` or `detect` that the page carries.

const { files, pictures, evaluation } = JSON.parse(byId("snapshot").textContent);
byId("notes").textContent = `${files.model} on ${files.rows.join(", ")}`;
showFigures({
  Rows: count(pictures.rows),
  Alerts: count(pictures.alerts),
  ...(evaluation && {
    Accuracy: percent(evaluation.accuracy),
    "Detection rate": percent(evaluation.detection_rate),
    "False alarms": percent(evaluation.false_alarm_rate),
    F1: decimal(evaluation.f1),
  }),
  ...(evaluation && pictures.timeline && {
    "Attacks found": `${evaluation.incidents.found} of ${evaluation.incidents.attacks}`,
    "False incidents": String(evaluation.incidents.false_incidents),
    "Time in alarm": percent(evaluation.incidents.time_in_alarm),
    "Normal time in alarm": percent(evaluation.incidents.normal_time_in_alarm),
  }),
});
showDetector(pictures, evaluation);
showFacts({ Model: files.model, Rows: files.rows.join(", "), ...modelFacts(pictures) });
