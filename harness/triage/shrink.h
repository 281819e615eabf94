// Makes a failing program small.
//
// In come a program and a function that runs a candidate and says whether it still fails. Out goes the
// smallest program that did. This folder only edits programs: it knows no target, file or kind of anomaly.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "histories/format/program.h"

namespace redlin {

// Runs a program once, on fresh keys, and says whether the same kind of anomaly came back. The last call
// that says so is always for the program that shrink() returns, so that run's history is the one to keep.
using Reproduces = std::function<bool(const Program&)>;

struct ShrinkOptions {
  std::chrono::milliseconds budget{10'000};
  std::function<bool()> cancelled;  // Optional; asked before each run.
};

struct Shrunk {
  Program program;          // The original if nothing smaller failed.
  bool reproduced = false;  // False if no run failed again, not even of the original.
  std::uint32_t runs = 0;
};

// Removes clients, transactions and commands, turns races into fixed orders, and simplifies keys, values
// and scripts. A candidate that races is run repeatedly, so a race that needs a pipeline keeps it. Candidates
// keep the key prefix, and never need the server to themselves unless the original does.
Shrunk shrink(const Program& failing, const Reproduces& reproduces, const ShrinkOptions& options = {});

}  // namespace redlin
