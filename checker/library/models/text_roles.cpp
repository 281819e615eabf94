#include "checker/library/models/text_roles.h"

#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <string_view>
#include <unordered_map>
#include <utility>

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
      : calls_(calls), spans_(spans), roles_(calls.size()), reads_from_(calls.size()) {
    for (OperationId id = 0; id < calls.size(); ++id) {
      const auto& [kind, value] = calls[id].input;
      if (kind == models::Text::Kind::append) appends_.add(value, id);
      if (kind != models::Text::Kind::put) continue;
      puts_.add(value, id);
      has_empty_put_ = has_empty_put_ || value.empty();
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
    const bool binding = !spans_[get].lost;
    // A value may start with an empty put, or with the initial state.
    auto previous = has_empty_put_ ? ReadsFrom::unknown : ReadsFrom::start;
    std::size_t covered = 0;
    for (auto piece = pieces.begin(); piece != pieces.end(); ++piece) {
      // A piece is part of every way to build the value if no other piece covers its first byte.
      const auto next = std::next(piece);
      const bool certain =
          binding && covered <= piece->from && (next == pieces.end() || next->from > piece->from);
      covered = std::max(covered, piece->to);
      const auto source = std::exchange(previous, certain ? piece->writer : ReadsFrom::unknown);
      if (piece->writer == ReadsFrom::unknown || calls_[piece->writer].input.kind == models::Text::Kind::put)
        continue;
      auto& role = roles_[piece->writer];
      if (certain) note_source(piece->writer, source);
      if (role.kind == AppendRole::Kind::pinned) continue;
      role = {certain ? AppendRole::Kind::pinned : AppendRole::Kind::open, get, piece->from};
    }
    if (binding) note_source(get, pieces.empty() && !text.empty() ? ReadsFrom::impossible : previous);
  }

  TextRoles roles() && { return {std::move(roles_), std::move(reads_from_)}; }

 private:
  // Appends of a commoner word are left open, which keeps the work in proportion to the bytes read.
  static constexpr std::size_t writers_max = 16;

  struct Piece {
    std::size_t from;
    std::size_t to;
    OperationId writer;  // Unknown for a common word.
  };

  void note_source(OperationId id, OperationId write) {
    auto& known = reads_from_[id].write;
    if (write != ReadsFrom::unknown)
      known = known == ReadsFrom::unknown || known == write ? write : ReadsFrom::impossible;
  }

  // The pieces of all ways to write `text` as a put, or none, and then appends. Sorted by where they start.
  [[nodiscard]] std::vector<Piece> spell(OperationId get, std::string_view text) const {
    // Whatever returned before this time was wiped out by a put before the get was called.
    const auto later_put = last_put_calls_.lower_bound(spans_[get].call);
    const auto wiped = later_put == last_put_calls_.begin() ? std::numeric_limits<std::int64_t>::min()
                                                            : std::prev(later_put)->second;

    std::vector<Piece> pieces;
    std::vector<bool> reached(text.size() + 1);
    const auto add_words = [&](const Vocabulary& vocabulary, std::size_t from) {
      vocabulary.match(text.substr(from), [&](std::size_t length, const std::vector<OperationId>& writers) {
        const auto add = [&](OperationId writer) {
          pieces.push_back({from, from + length, writer});
          reached[from + length] = true;
        };
        if (writers.size() > writers_max) return add(ReadsFrom::unknown);
        for (const auto id : writers) {
          if (spans_[id].call <= spans_[get].end && spans_[id].end >= wiped) add(id);
        }
      });
    };
    reached[0] = true;
    add_words(puts_, 0);
    for (std::size_t from = 0; from < text.size(); ++from) {
      if (reached[from]) add_words(appends_, from);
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
  // By time, the latest call among the puts that returned by then.
  std::map<std::int64_t, std::int64_t> last_put_calls_;
  bool has_empty_put_ = false;
  std::vector<AppendRole> roles_;
  std::vector<ReadsFrom> reads_from_;
};

}  // namespace

TextRoles find_text_roles(TextCalls calls, std::span<const Span> spans) {
  RoleFinder finder(calls, spans);
  auto last_end = std::numeric_limits<std::int64_t>::min();
  for (const auto& span : spans) last_end = span.lost ? last_end : std::max(last_end, span.end);
  for (OperationId id = 0; id < calls.size() && spans[id].call <= last_end; ++id) {
    if (calls[id].input.kind == models::Text::Kind::get && calls[id].output) finder.learn_from(id);
  }
  return std::move(finder).roles();
}

}  // namespace redlin::checker::detail
