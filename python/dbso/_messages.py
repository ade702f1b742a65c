"""Errors and log lines, with Python's arguments in place of the command's options."""

import logging
import re

_LOGGER = logging.getLogger("dbso")

_SWITCHES = "assume-normal|force"
_OPTIONS = (
    "attack-type|false-alarms|history|ignore|keep|key|label|max-weights|normal|out|recipe|rename"
    "|split|test|time-limit|time|train|unlabelled|vary|where|window"
)
_REWORDINGS = [
    (r"--set ([\w.]+)=(\w+)", r'settings={"\1": \2}'),
    (r"--vary (\w+)=([\w.]+)", r'vary={"\1": "\2"}'),
    (r"--key none", 'key="none"'),
    (r"--rename OLD=NEW", "rename={OLD: NEW}"),
    (r"--(recipe|split) (paper|robust|random|time)\b", r'\1="\2"'),
    (r"`dbso (detect|calibrate|evaluate)`", r"\1()"),
    (r"([Rr])un the same command", r"\1epeat the call"),
]


class Error(ValueError):
    """The data, a setting or a model cannot be used. The message names the cause."""

    __module__ = "dbso"


def _argument(option: re.Match[str]) -> str:
    name = option["switch"] or option["name"]
    value = "True" if option["switch"] else option["value"] or ""
    return f"{name.replace('-', '_')}={value}"


def _reworded(message: str) -> str:
    for pattern, replacement in _REWORDINGS:
        message = re.sub(pattern, replacement, message)
    options = rf"(?P<switch>{_SWITCHES})|(?P<name>{_OPTIONS})(?: (?P<value>[A-Z]+))?"
    return re.sub(rf"(?<![\w\"/-])--(?:{options})\b", _argument, message)


def error(message: str) -> Error:
    return Error(_reworded(message))


def log(level: int, message: str) -> None:
    _LOGGER.log(level, "%s", _reworded(message))
