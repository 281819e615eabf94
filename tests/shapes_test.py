#!/usr/bin/env python3
"""Records each shape of bench/shapes.py briefly from a real Redis. No recording may fail, and no corruption pass."""
import os
import sys
import tempfile
import unittest
from pathlib import Path

sys.dont_write_bytecode = True
sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "bench"))

from record_shapes import record_shape  # noqa: E402
from shapes import SHAPES  # noqa: E402
from timed_check import UNDECIDED, check  # noqa: E402


class Shapes(unittest.TestCase):
    def test_no_verdict_is_wrong(self) -> None:
        refuted = 0
        for name in SHAPES:
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                record_shape(name, Path(folder), 2500, seed=1)
                for history in Path(folder).glob("*.jsonl"):
                    run = check(os.environ["REDLIN"], history, "fast", ["--time", "1s"])
                    right = 0 if history.name.endswith(".ok.jsonl") else 1
                    self.assertIn(run.status, (right, UNDECIDED), f"{history.name}: {run.output}")
                    refuted += run.status == 1
        self.assertGreater(refuted, len(SHAPES) // 2)


if __name__ == "__main__":
    unittest.main(warnings="ignore")  # The recorder leaves its sockets to the garbage collector.
