// A Jepsen history as operations: each invocation with its completion, whatever the model.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "checker/library/jepsen/edn.h"
#include "redlin/problem.h"

namespace redlin::jepsen {

// Times are the events' positions in the file.
struct JepsenOperation {
  std::int64_t client = 0;
  std::int64_t call = 0;
  std::int64_t end = checker::never;  // `never` after an :info, or with no completion.
  std::size_t call_line = 0;
  std::size_t reply_line = 0;
  std::string function;
  EdnValue key;  // From :key, or from an independent [key value] tuple. Nil where there is one object.
  EdnValue argument;
  EdnValue result;
  bool maybe_cut = false;
};

struct Fault {
  std::int64_t time = 0;
  std::string text;
};

struct Transcript {
  std::vector<JepsenOperation> entries;  // In call order. A :fail operation did not happen, and is left out.
  std::vector<Fault> faults;             // What the nemesis did.
};

// Throws InputError.
Transcript read_transcript(std::string_view text, std::string_view file_name);

}  // namespace redlin::jepsen
