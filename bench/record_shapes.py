#!/usr/bin/env python3
"""Records histories in the shapes of everyday Redis applications, with no help from the product.

For each shape, the tool starts its own redis-server on a private Unix socket. It writes into the folder:

  SHAPE.ok.jsonl              the recording, in which every reply and clock reading is real
  SHAPE+CORRUPTION.bad.jsonl  the same with an impossible reply, for each corruption that suits the shape
  SHAPE+CORRUPTION.line       the lines that were planted
"""
import argparse
import dataclasses
import random
import sys
import time
from pathlib import Path

from applications import Actor
from corruptions import Changes, plant
from recording import FIRST_LINE, history_lines, now_ns, operation_line, record_live, server_name, serving
from shapes import SHAPES


def record_shape(name: str, folder: Path, count: int, seed: int, server: str = "redis-server") -> None:
    shape = SHAPES[name]
    count //= shape.weight
    programs = {number: shape.program(Actor(number, random.Random(f"{seed}/{number}"), count))
                for number in range(shape.clients)}
    with serving(server) as path:
        header = {"title": name, "server": server_name(path), "epoch_ns": time.time_ns() - now_ns()}
        ops = record_live(path, programs, count)
    lines = [operation_line(op) for op in ops]

    def write(file_name: str, changes: Changes) -> None:
        changed = lines.copy()
        for at, reply in changes.items():
            changed[at] = operation_line(dataclasses.replace(ops[at], reply=reply))
        with (folder / file_name).open("w") as file:
            file.writelines(history_lines(changed, **header))

    folder.mkdir(parents=True, exist_ok=True)
    for variant, (victim, spoil) in shape.corruptions.items():
        try:
            changes = plant(ops, victim, spoil)
        except LookupError as error:
            print(f"{name}+{variant}: {error}", file=sys.stderr)
            continue
        write(f"{name}+{variant}.bad.jsonl", changes)
        (folder / f"{name}+{variant}.line").write_text(" ".join(str(at + FIRST_LINE) for at in changes) + "\n")
    write(f"{name}.ok.jsonl", {})  # Last, so that it marks a whole recording.


def main() -> None:
    cli = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    cli.add_argument("folder", type=Path)
    cli.add_argument("shapes", nargs="*", metavar="SHAPE", help="all, or any of: " + ", ".join(SHAPES))
    cli.add_argument("--server", default="redis-server", help="the server program to start")
    cli.add_argument("--ops", type=int, default=100_000)
    cli.add_argument("--seed", type=int, default=1)
    args = cli.parse_args()
    if unknown := set(args.shapes) - set(SHAPES):
        cli.error("there is no shape " + ", ".join(sorted(unknown)))
    for name in args.shapes or SHAPES:
        record_shape(name, args.folder, args.ops, args.seed, args.server)


if __name__ == "__main__":
    main()
