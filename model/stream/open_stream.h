// A command's working copy of one stream. Its methods answer questions that the state may leave open, such as
// whether an unseen ID is less than a given one, or whether an entry was trimmed. They then take each way in
// turn, and keep what that way implies.
//
// An index counts the entries that may have been trimmed. Learning that some were does not change it.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

#include "model/commands/common.h"
#include "model/stream/stream_state.h"

namespace redlin::model {

class StreamCall;

// The rows of a recorded reply. None if no reply was recorded.
using ShownRows = std::optional<std::span<const Reply>>;

inline constexpr std::size_t no_limit = ~std::size_t{0};

class OpenStream {
 public:
  OpenStream(StreamCall& call, std::string_view name, const Stream& found, bool is_there)
      : key(name), exists(is_there), state(found.state()), call_(&call), before_(found) {}

  // The change trips the key's watchers, and creates the key if it is missing.
  void touch() { exists = is_touched_ = true; }
  void save();

  // IDs.

  bool is_less(IdRef left, IdRef right);
  bool is_equal(IdRef left, IdRef right);
  // How many of the entries or pending entries have a lesser ID.
  std::size_t count_below(const auto& items, IdRef id) {
    return items.count_before([&](const auto& item) { return is_less(item.id, id); });
  }
  std::size_t count_up_to(const auto& items, IdRef id) {
    return items.count_before([&](const auto& item) { return !is_less(id, item.id); });
  }
  IndexSpan span_of(const auto& items, StreamId first, StreamId last) {
    return first > last ? IndexSpan() : IndexSpan{count_below(items, {first}), count_up_to(items, {last})};
  }
  std::optional<std::size_t> index_in(const auto& items, IdRef id) {
    const std::size_t index = count_below(items, id);
    return index < items.size() && is_equal(items[index].id, id) ? std::optional(index) : std::nullopt;
  }
  // A new ID within these bounds, which follows the stream's last.
  IdRef add_unseen(IdBounds bounds);

  // Entries.

  [[nodiscard]] std::size_t end() const { return state.entries.size(); }
  // The bounds of the index of the first entry that is left.
  [[nodiscard]] std::size_t surely_trimmed() const { return surely_trimmed_; }
  [[nodiscard]] std::size_t maybe_trimmed() const { return state.maybe_trimmed; }
  void set_trimmed(std::size_t surely, std::size_t maybe) {
    surely_trimmed_ = surely;
    state.maybe_trimmed = maybe;
  }

  bool holds(std::size_t index);
  bool has_entries() { return end() > 0 && holds(end() - 1); }
  std::optional<std::size_t> find(IdRef id);
  // Settles how many entries were trimmed, as the length in a recorded reply shows, if there is one.
  std::size_t length(const Reply* shown);
  // The entries of the range that are left: its first `count`, or its last.
  IndexSpan listed(IndexSpan range, std::size_t count, bool reversed, ShownRows shown);
  // Deletes an entry that holds() has found, as XDEL does.
  void remove(std::size_t index);

  const std::string_view key;
  bool exists;
  StreamState state;

 private:
  void give_up_numbers();
  std::size_t index_of_row(IndexSpan possible, const Reply& row);

  StreamCall* call_;
  Stream before_;
  std::size_t surely_trimmed_ = 0;
  bool is_touched_ = false;
};

}  // namespace redlin::model
