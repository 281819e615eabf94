// What a script's source may do that depends on more than the model knows. Each flag errs towards true, and
// only ever turns a failure into undecided.
#pragma once

#include <string_view>

namespace redlin {

struct ScriptFeatures {
  bool catches_errors = false;
  bool reads_error_text = false;  // It does more than test for an error, or return it unchanged.
  bool uses_subscriber_count = false;
  bool uses_json = false;
  bool configures_json = false;
  bool inspects_runtime = false;  // Its globals and libraries, which differ between releases.
  bool only_counts_keys = false;  // It calls KEYS, and uses only the length of each reply.
};

ScriptFeatures features_of(std::string_view source);

}  // namespace redlin
