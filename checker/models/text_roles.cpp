#include "checker/models/text_roles.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>

namespace redlin::checker::detail {
namespace {

// The operations that write each non-empty string.
struct Vocabulary {
  std::unordered_map<std::string_view, std::vector<OperationId>> writers;
  std::set<std::size_t> lengths;

  void add(std::string_view word, OperationId id) {
    if (word.empty()) return;
    writers[word].push_back(id);
    lengths.insert(word.size());
  }

  // Calls `found` with the length and the writers of each word that `text` starts with.
  template <class Found>
  void match(std::string_view text, const Found& found) const {
    for (const auto length : lengths) {
      if (length > text.size()) return;
      if (const auto word = writers.find(text.substr(0, length)); word != writers.end())
        found(length, word->second);
    }
  }
};

class RoleFinder {
 public:
  RoleFinder(TextCalls calls, std::span<const Span> spans)
      : calls_(calls), spans_(spans), roles_(calls.size()) {
    for (OperationId id = 0; id < calls.size(); ++id) {
      const auto& [kind, value] = calls[id].input;
      if (kind == models::Text::Kind::append) appends_.add(value, id);
      if (kind != models::Text::Kind::put) continue;
      puts_.add(value, id);
      if (!spans[id].lost) last_put_calls_[spans[id].end] = spans[id].call;
    }
    auto latest = std::numeric_limits<std::int64_t>::min();
    for (auto& [end, call] : last_put_calls_) call = latest = std::max(latest, call);
    for (const auto& [word, writers] : appends_.writers) {
      if (writers.size() <= writers_max) continue;
      for (const auto id : writers) roles_[id].kind = AppendRole::Kind::open;
    }
  }

  void learn_from(OperationId get) {
    const std::string_view text = *calls_[get].output;
    const auto pieces = spell(get, text);
    // A piece is in every spelling if no other covers its first byte.
    std::size_t covered = 0;
    for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
      const auto next = std::next(piece);
      const bool alone = covered <= piece->from && (next == pieces.end() || next->from > piece->from);
      covered = std::max(covered, piece->to);
      if (!piece->append) continue;
      auto& role = roles_[*piece->append];
      if (role.kind == AppendRole::Kind::pinned) continue;
      role = {alone ? AppendRole::Kind::pinned : AppendRole::Kind::open, get, piece->from};
    }
  }

  std::vector<AppendRole> roles() && { return std::move(roles_); }

 private:
  // Appends of a commoner word are left open, which keeps the work in proportion to the bytes read.
  static constexpr std::size_t writers_max = 16;

  struct Piece {
    std::size_t from;
    std::size_t to;
    std::optional<OperationId> append;  // Absent for a put or a common word.
  };

  // The pieces of all ways to write `text` as a put, or none, and then appends. Sorted by where they start.
  [[nodiscard]] std::vector<Piece> spell(OperationId get, std::string_view text) const {
    // Whatever returned before this time was wiped out by a put before the get was called.
    const auto later_put = last_put_calls_.lower_bound(spans_[get].call);
    const auto wiped = later_put == last_put_calls_.begin() ? std::numeric_limits<std::int64_t>::min()
                                                            : std::prev(later_put)->second;

    std::vector<Piece> pieces;
    std::vector<bool> reached(text.size() + 1);
    const auto add = [&](const Piece& piece) {
      pieces.push_back(piece);
      reached[piece.to] = true;
    };
    reached[0] = true;
    puts_.match(text, [&](std::size_t length, const auto&) { add({0, length, std::nullopt}); });
    for (std::size_t from = 0; from < text.size(); ++from) {
      if (!reached[from]) continue;
      appends_.match(text.substr(from), [&](std::size_t length, const std::vector<OperationId>& writers) {
        if (writers.size() > writers_max) return add({from, from + length, std::nullopt});
        for (const auto id : writers) {
          if (spans_[id].call <= spans_[get].end && spans_[id].end >= wiped) add({from, from + length, id});
        }
      });
    }

    std::vector<bool> finishes(text.size() + 1);
    finishes[text.size()] = true;
    for (auto piece = pieces.rbegin(); piece != pieces.rend(); ++piece) {
      if (finishes[piece->to]) finishes[piece->from] = true;
    }
    std::erase_if(pieces, [&](const Piece& piece) { return !finishes[piece.to]; });
    return pieces;
  }

  TextCalls calls_;
  std::span<const Span> spans_;
  Vocabulary puts_;
  Vocabulary appends_;
  std::map<std::int64_t, std::int64_t>
      last_put_calls_;  // The latest call among the puts that returned by then.
  std::vector<AppendRole> roles_;
};

}  // namespace

std::vector<AppendRole> find_append_roles(TextCalls calls, std::span<const Span> spans,
                                          std::span<const OperationId> gets) {
  RoleFinder finder(calls, spans);
  for (const auto get : gets) finder.learn_from(get);
  return std::move(finder).roles();
}

}  // namespace redlin::checker::detail
