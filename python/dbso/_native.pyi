from collections.abc import Callable
from os import PathLike

VERSION: str
_Destination = tuple[str | PathLike[str], bool]

class Model:
    columns: list[str]
    attack_types: list[str]
    individual: str
    threshold: float
    false_alarms: float | None
    window: int
    history: int
    def __init__(self, bytes: bytes) -> None: ...
    @staticmethod
    def load(path: str | PathLike[str]) -> Model: ...
    def to_bytes(self) -> bytes: ...
    def save(self, path: str | PathLike[str], force: bool) -> None: ...
    def with_false_alarms(self, budget: float) -> Model: ...
    def with_fixed_baseline(self) -> Model: ...
    def detect(
        self, table: object, changes: str, report: _Destination | None, derived: bool
    ) -> object: ...
    def evaluate(
        self, table: object, changes: str, report: _Destination | None
    ) -> tuple[str, str]: ...
    def calibrate(
        self, table: object, changes: str, false_alarms: float | None, window: int | None
    ) -> Model: ...

def command(arguments: list[str]) -> int: ...
def train(table: object, changes: str, individual: str | None) -> tuple[Model, object]: ...
def search(
    train: object,
    test: object | None,
    out: str | PathLike[str],
    changes: str,
    local_worker: bool,
    force: bool,
    progress: Callable[[int, int, str], None],
) -> str: ...
