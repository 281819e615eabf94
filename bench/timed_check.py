"""Runs `redlin check`, and measures the whole process."""
import os
import re
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

UNDECIDED = 3


@dataclass
class Run:
    status: int
    seconds: float
    cpu_seconds: float
    megabytes: float
    output: str

    def shows(self, lines: list[str]) -> bool:
        return any(re.search(rf"\b{line}\b", self.output) for line in lines)

    def __str__(self) -> str:
        took = "gave up" if self.status == UNDECIDED else f"{self.seconds:.3f}"
        return f"{took:>8} {self.cpu_seconds:7.2f} {self.megabytes:7.0f}"


def check(redlin: str, history: Path, algorithm: str, limits: list[str]) -> Run:
    start = time.perf_counter()
    command = [redlin, "check", str(history), "--algorithm", algorithm, "--out", str(history.parent / "out"), *limits]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    return Run(process.returncode, time.perf_counter() - start, usage.ru_utime + usage.ru_stime,
               usage.ru_maxrss * 1024 / 1e6, output)
