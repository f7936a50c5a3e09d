"""A JSON-lines file of results, so that an interrupted benchmark goes on where it stopped."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / 'results'


def _plain(record: dict[str, Any]) -> str:
    return json.dumps(record, default=lambda scalar: scalar.item())


class Store:
    """Results by key, in `benchmarks/results/NAME.jsonl`. With `fresh`, earlier results are ignored."""

    def __init__(self, name: str, fresh: bool = False) -> None:
        self.path = RESULTS / f'{name}.jsonl'
        self.path.parent.mkdir(exist_ok=True)
        lines = self.path.read_text().splitlines() if self.path.exists() and not fresh else []
        self._results = {_plain(entry['key']): entry['result'] for entry in map(json.loads, lines)}

    def once(
        self, key: dict[str, Any], measure: Callable[[], dict[str, Any]], show: bool = False
    ) -> dict[str, Any]:
        """The key merged with its result, which is measured and saved only if it is not yet known."""
        if _plain(key) not in self._results:
            self._results[_plain(key)] = measure()
            with self.path.open('a') as file:
                file.write(_plain({'key': key, 'result': self._results[_plain(key)]}) + '\n')
        result = self._results[_plain(key)]
        if show:
            names = [value for name, value in key.items() if isinstance(value, str) and name != 'code']
            figures = [
                f'{name}={x:.4g}' if isinstance(x, float) else f'{name}={x}' for name, x in result.items()
            ]
            print(*names, *figures, flush=True)
        return key | result
