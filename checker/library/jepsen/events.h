// The events of a Jepsen history, from whichever form its file has: maps in EDN or JSON, one after another or
// in one list, or the lines of a log.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "checker/library/jepsen/edn.h"

namespace redlin::jepsen {

struct JepsenEvent {
  enum class Type : std::uint8_t { invoke, ok, fail, info };
  Type type = Type::invoke;
  std::size_t line = 0;
  std::string process;   // Such as "3" or "nemesis".
  std::string function;  // In lower case.
  EdnValue value;
  EdnValue key;
  bool maybe_cut = false;  // Its value ends the file, with nothing to show that it is whole.
};

using EventSink = std::function<void(JepsenEvent&&)>;

// Both throw InputError.
void read_events(std::string_view text, std::string_view file_name, const EventSink& sink);
void read_log_lines(std::string_view text, std::string_view file_name, const EventSink& sink);

std::optional<JepsenEvent::Type> event_type(std::string_view name);

}  // namespace redlin::jepsen
