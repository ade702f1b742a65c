"""Runs the code of the walk-throughs under docs/ as written, and checks what their prose says."""

import json
import os
import re
import shlex
import subprocess
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path
from string import Template

import pandas as pd
import pytest

import dbso

REPOSITORY = Path(__file__).parents[2]
SYSTEMD_COMMANDS = ("systemctl ", "journalctl ")


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)


def shell(script):
    subprocess.run(["bash", "-euo", "pipefail", "-c", script], check=True, timeout=300)


def follow(page):
    """Runs a page's code blocks in order, except those that need systemd.

    Returns the Python variables, and the blocks that were left.
    """
    text = (REPOSITORY / "docs" / page).read_text()
    blocks = re.findall(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL)
    variables, left = {}, []
    for language, code in blocks:
        assert language in ("python", "sh")
        if language == "python":
            exec(compile(code, page, "exec"), variables)
        elif any(command in code for command in SYSTEMD_COMMANDS):
            left.append(code)
        else:
            shell(code)
    return variables, left


def test_labelled_flows_in_a_notebook():
    page, left = follow("walkthrough-flows.md")
    assert not left
    model, figures, strict = page["model"], page["figures"], page["strict"]

    assert len(model.attack_types) == 4
    assert set(page["later"].label) - set(page["flows"].label) == {"dns tunnel"}
    assert set(page["flows"]) - set(model.columns) == {"time", "src_ip", "src_port", "label"}

    assert figures["detection_rate"] > 0.9
    assert figures["false_alarm_rate"] < 0.05
    assert figures["unseen_detection_rate"] > 0.8
    assert "<title>dbso " in Path("report.html").read_text()

    assert set(page["alerts"].source) == {"classifier", "guard"}
    assert strict["false_alarm_rate"] < figures["false_alarm_rate"]
    assert strict["detection_rate"] < figures["detection_rate"]

    found = page["found"]
    assert found.summary["gain"] is not None
    assert list(pd.read_csv("verdicts.csv").verdict) == list(
        found.model.detect(page["later"]).verdict
    )


def test_a_plant_without_attacks():
    _, left = follow("walkthrough-plant.md")
    assert not left
    start = pd.Timestamp("2024-01-15")

    records = pd.read_csv("incidents.csv", parse_dates=["first_time"])
    assert list(records.status) == ["open", "closed"]
    incident = records.iloc[-1]
    assert abs(incident.first_time - start) <= pd.Timedelta(hours=3)
    assert "level" in [incident.column_1, incident.column_2, incident.column_3]
    assert "<title>dbso " in Path("month.html").read_text()

    alerts = pd.read_csv("alerts.csv", parse_dates=["time"])
    caught = alerts[alerts.time.between(start, start + pd.Timedelta(hours=47))]
    assert len(caught) > 0.9 * 48
    assert len(alerts) - len(caught) < 0.15 * (720 - 48)
    of_level = caught[caught.column_1 == "level"]
    assert (of_level.expected_1 - of_level.reading_1).median() > 0.25


def test_a_zeek_log_through_to_a_service(tmp_path):
    page, [setup, journal] = follow("walkthrough-zeek.md")

    is_probe = pd.read_csv("alerts.csv")["id.orig_h"] == "10.0.0.66"
    assert is_probe.sum() == 100
    assert 0.01 < (~is_probe).sum() / 2900 < 0.05

    records = pd.read_csv("incidents.csv")
    of_scan = records[records["id.orig_h"] == "10.0.0.66"]
    assert list(of_scan.status) == ["open", "closed"]
    assert of_scan.alerts.iloc[0] <= 10
    others = records[records["id.orig_h"] != "10.0.0.66"]
    assert list(others["id.orig_h"]) == ["10.0.0.23"] * 2
    assert others.behaviour.iloc[0] in (REPOSITORY / "docs/walkthrough-zeek.md").read_text()

    log = pd.read_csv("conn.log", sep="\t", skiprows=2, names=page["FIELDS"].split())
    verdicts = dbso.load("model.safetensors").detect(log, derived=True)
    shell("dbso detect model.safetensors conn.log --derived > verdicts.csv")
    expected = pd.read_csv("verdicts.csv")
    assert list(verdicts.behaviour.dropna()) == list(expected.behaviour.dropna())
    assert list(verdicts["dbso.behaviour"]) == pytest.approx(list(expected["dbso.behaviour"]))

    service = Service(setup, tmp_path / "root")
    assert f"--unit {service.name} " in journal
    lines = Path("conn.log").read_text().splitlines(keepends=True)
    header, before_the_scan, the_rest = lines[:2], lines[2:502], lines[502:]
    service.log.write_text("".join(header + before_the_scan))
    with service.running():
        wait_until((service.state / "state.json").exists)
        service.log.rename(f"{service.log}.1")
        service.log.write_text("".join(header + the_rest))
        wait_until(lambda: service.incidents("10.0.0.66"))
    with service.running():
        with service.log.open("a") as log:
            log.writelines(line.replace("10.0.0.66", "10.0.0.77") for line in the_rest)
        wait_until(lambda: service.incidents("10.0.0.77"))
    [opening] = service.incidents("10.0.0.66")
    assert opening["first_row"] == of_scan.first_row.iloc[0]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


class Service:
    """Stands in for systemd: the page's setup and the unit's command, with all paths under `root`.

    deploy/checks/systemd-boot runs the same unit under the real one.
    """

    def __init__(self, setup, root):
        def under_root(text):
            return re.sub(r"/(etc|var)/", rf"{root}\g<0>", text)

        Path("deploy").symlink_to(REPOSITORY / "deploy")
        units = root / "etc/systemd/system"
        units.mkdir(parents=True)
        lines = setup.splitlines()
        shell(under_root("\n".join(it for it in lines if not it.startswith(SYSTEMD_COMMANDS))))

        [self.name] = re.findall(r"systemctl enable --now (\S+)", setup)
        template, instance = self.name.split("@")
        text = (units / f"{template}@.service").read_text()
        unit = assignments(under_root(text).replace("%i", instance).replace("\\\n", ""))
        self.state = root / "var/lib" / unit["StateDirectory"]
        variables = assignments(Path(unit["EnvironmentFile"]).read_text())
        command = Template(unit["ExecStart"]).substitute(variables, STATE_DIRECTORY=self.state)
        self.command = shlex.split(command.removeprefix("/usr/local/bin/"))
        self.log = Path(variables["INPUT"])
        self.journal = root / "journal"
        self.state.mkdir(parents=True)
        self.log.parent.mkdir(parents=True)

    @contextmanager
    def running(self):
        with self.journal.open("a") as journal:
            process = subprocess.Popen(self.command, stdout=journal)
        try:
            yield
            process.terminate()
            assert process.wait(timeout=60) == 0
        finally:
            process.kill()

    def incidents(self, host):
        """The opening records of a host's incidents."""
        whole_lines = self.journal.read_text().split("\n")[:-1]
        records = [it["dbso"] for it in map(json.loads, whole_lines) if it["source"]["ip"] == host]
        return [it for it in records if it["status"] == "open"]


def assignments(text):
    return dict(re.findall(r"^(\w+)=(.*)$", text, re.MULTILINE))
