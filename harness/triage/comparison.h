// Decides whether a case fails on one server and not on another, by playing it on each in turn.
//
// The other server has the fault if it fails in the same way even once. It is free of it once this server has
// failed 16 times first. If the two were alike, that would happen once in 65,536 times. A case with a fixed
// order that fails every time needs only 5.
#pragma once

#include <chrono>
#include <cstdint>

#include "harness/triage/trials.h"

namespace redlin {

struct Comparison {
  enum class Result : std::uint8_t { on_both, only_here, too_rare };
  Result result = Result::too_rare;
  Reproduction here;
  Reproduction there;        // It counts only failures like the case's.
  bool passes_there = true;  // In most runs it did not fail there in another way either.
};

// Gives up once the case has not failed for `patience`. Each failure makes a new fault likelier, and adds as
// much again.
Comparison compare(const FailedRound& failure, Trials& here, Trials& there,
                   std::chrono::nanoseconds patience);

}  // namespace redlin
