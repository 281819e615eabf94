// The three kinds of target, among which open_target() chooses.
#pragma once

#include <memory>

#include "harness/targets/target.h"
#include "impl/bugs.h"

namespace redlin {

// What the in-process targets share. Each round gets a store of its own, so one prefix serves them all.
inline constexpr std::string_view local_key_prefix = "redlin:";
inline constexpr std::int64_t virtual_epoch_ns = 1'800'000'000'000'000'000;

// For a target with no process of ours. Throws TargetError if the round would kill or pause it.
void refuse_faults(const Round& round);

// `none` for an empty name. Throws TargetError, which lists the bugs.
impl::Bug bug_named(const std::string& name);

std::unique_ptr<Target> open_engine(const TargetOptions& options);
std::unique_ptr<Target> open_model();
std::unique_ptr<Target> open_server(const TargetOptions& options);

}  // namespace redlin
