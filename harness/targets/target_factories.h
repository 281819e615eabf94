// The three kinds of target, among which open_target() chooses.
#pragma once

#include <memory>

#include "harness/client/scheduler.h"
#include "harness/targets/target.h"
#include "impl/bugs.h"

namespace redlin {

// For a target that was not spawned. Throws TargetError if the round would kill or pause it.
void refuse_faults(const Round& round);

// Of the engine or the model, which has the commands of one release.
TargetInfo in_process_info(std::string name, std::string_view server, const TargetOptions& options);
// Completes the header of a round that such a target played.
void describe_in_process(Header& header, const TargetInfo& target);

// `none` for an empty name. Throws TargetError for an unknown one.
impl::Bug bug_named(const std::string& name);

std::unique_ptr<Target> open_engine(const TargetOptions& options);
std::unique_ptr<Target> open_model(const TargetOptions& options);
std::unique_ptr<Target> open_server(const TargetOptions& options);

}  // namespace redlin
