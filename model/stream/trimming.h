// The trimming that XADD and XTRIM share.
//
// A server trims approximately by whole nodes, whose size is its own affair. So `~` may remove any number of
// the entries that exact trimming would, oldest first.
#pragma once

#include <cstdint>
#include <optional>

#include "model/stream/stream_call.h"

namespace redlin::model {

// What removing an entry does about the groups that refer to it: KEEPREF, DELREF or ACKED.
enum class References : std::uint8_t { keep, drop, respect };

// Steps over one of those words, unless one was given before.
bool take_references(OptionReader& options, std::optional<References>& references);

// Whether some group has yet to deliver or acknowledge this ID.
bool is_referenced(OpenStream& stream, IdRef id);
void drop_references(StreamCall& call, OpenStream& stream, IdRef id);

struct TrimOptions {
  std::optional<std::size_t> length_max;
  std::optional<StreamId> id_min;
  bool is_approximate = false;
  std::optional<std::size_t> limit;  // Zero for none.
  std::optional<References> references;
  bool is_malformed = false;

  // Steps over one of these options. False if the next word is none of them.
  bool take(Context& context, OptionReader& options);
  [[nodiscard]] bool trims() const { return length_max || id_min; }
  [[nodiscard]] bool is_valid() const { return !is_malformed && (!limit || is_approximate); }
};

// For XADD, whose reply does not show how many entries went.
void trim_uncounted(StreamCall& call, OpenStream& stream, const TrimOptions& trim);
// For XTRIM. Returns how many went.
std::size_t trim_counted(StreamCall& call, OpenStream& stream, const TrimOptions& trim);

}  // namespace redlin::model
