// What a script's source may do that depends on more than the model knows. Each flag errs towards true, and
// only ever turns a failure into undecided.
#pragma once

#include <string_view>

namespace redlin {

struct ScriptFeatures {
  bool catches_errors = false;
  bool reads_error_text = false;  // Rather than only ask whether there is an error, or hand it on whole.
  bool uses_subscriber_count = false;
  bool uses_json = false;
  bool configures_json = false;
  bool inspects_runtime = false;  // Its globals and libraries, which each release furnishes otherwise.
};

ScriptFeatures features_of(std::string_view source);

}  // namespace redlin
