// Makes a failing program small, given a function that runs a candidate and says whether it still fails.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>

#include "histories/format/program.h"

namespace redlin {

// Runs a program once, on fresh keys, and says whether the same fault came back. The last call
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
  std::uint32_t runs_per_failure = 1;  // About. It is 1 only if the program failed each time.
};

// Descends shrink_tree() while a child fails. A candidate that races is run repeatedly, so a race that needs
// a long pipeline keeps it. No candidate is run that needs more of the server than the original does.
Shrunk shrink(const Program& failing, const Reproduces& reproduces, const ShrinkOptions& options = {});

}  // namespace redlin
