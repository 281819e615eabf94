// Judges one string by what its gets can tell apart. A value is either the start of some get's reply, or it
// is unreadable, and all unreadable values are alike: only a put leads on from them.

#include <algorithm>
#include <string_view>

#include "checker/core/single_object/single_object.h"
#include "checker/library/models/fixed_problem.h"
#include "checker/library/models/lookahead.h"
#include "checker/library/models/text_roles.h"
#include "redlin/value_pool.h"

namespace redlin::checker::detail {
namespace {

using models::Text;

struct Replies {
  explicit Replies(TextCalls calls) : indices(calls.size()) {
    std::vector<OperationId> gets;
    for (OperationId id = 0; id < calls.size(); ++id) {
      if (calls[id].input.kind == Text::Kind::get && calls[id].output) gets.push_back(id);
    }
    std::sort(gets.begin(), gets.end(),
              [&](auto left, auto right) { return *calls[left].output < *calls[right].output; });
    for (const auto get : gets) {
      indices[get] = sorted.size();
      sorted.emplace_back(*calls[get].output);
    }
  }

  std::vector<std::string_view> sorted;
  std::vector<std::size_t> indices;  // Of each get's own reply.
};

// The first `length` bytes of the sorted replies from `begin` to `end`, which are all that start so. With no
// such reply, an unreadable value.
struct Prefix {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::size_t length = 0;
  bool operator==(const Prefix&) const = default;
};

struct HashPrefix {
  std::uint64_t operator()(const Prefix& prefix) const { return (prefix.begin << 32U) ^ prefix.length; }
};

class TextProblem final : public FixedProblem {
 public:
  TextProblem(TextCalls calls, std::span<const Span> spans, const Replies& replies)
      : FixedProblem(spans),
        calls_(calls),
        replies_(replies),
        roles_(find_text_roles(calls, spans)),
        prefixes_(Prefix{0, replies.sorted.size(), 0}),
        // A write that leaves an unreadable value explains nothing.
        dispensable_(dispensable(spans, [&](OperationId id) {
          return calls[id].input.kind == Text::Kind::get || (blind(id) && overwritten(id) == Prefix{});
        })) {}

  [[nodiscard]] Footprint footprint(OperationId id) const override {
    if (dispensable_[id]) return {};
    if (idle(id)) return {.eager = true};
    return calls_[id].input.kind == Text::Kind::get ? reading() : blind(id) ? overwriting() : writing();
  }

  void step(OperationId id, Cells& cells) override {
    if (dispensable_[id]) return;
    if (idle(id)) return cells.accept();
    if (calls_[id].input.kind == Text::Kind::get) {
      if (!starts(prefixes_[cells.read(0)], id, calls_[id].output->size())) return;
    } else if (blind(id)) {
      cells.write(0, prefixes_.intern(overwritten(id)));
    } else {
      const auto before = prefixes_[cells.read(0)];
      const auto& role = roles_.appends[id];
      if (role.kind == AppendRole::Kind::pinned && !starts(before, role.get, role.offset)) return;
      cells.write(0, prefixes_.intern(extend(before, calls_[id].input.value)));
    }
    cells.accept();
  }

  [[nodiscard]] Hints hints() const {
    const auto is_open = [this](OperationId id) { return roles_.appends[id].kind == AppendRole::Kind::open; };
    const auto alike = [=, this](auto left, auto right) {
      return is_open(left) && is_open(right) && calls_[left].input == calls_[right].input;
    };
    return {alike, roles_.reads_from};
  }

 private:
  [[nodiscard]] bool idle(OperationId id) const {
    const auto& [kind, value] = calls_[id].input;
    return kind == Text::Kind::get ? !calls_[id].output : kind == Text::Kind::append && value.empty();
  }

  [[nodiscard]] bool blind(OperationId id) const {
    const auto kind = calls_[id].input.kind;
    return kind == Text::Kind::put ||
           (kind == Text::Kind::append && roles_.appends[id].kind == AppendRole::Kind::unseen);
  }

  // What a blind write leaves.
  [[nodiscard]] Prefix overwritten(OperationId id) const {
    const auto& [kind, value] = calls_[id].input;
    return kind == Text::Kind::put ? extend(prefixes_[0], value) : Prefix{};
  }

  // Whether the value is the first `length` bytes of the get's reply.
  [[nodiscard]] bool starts(const Prefix& value, OperationId get, std::size_t length) const {
    return value.length == length && value.begin <= replies_.indices[get] &&
           replies_.indices[get] < value.end;
  }

  [[nodiscard]] Prefix extend(const Prefix& prefix, std::string_view suffix) const {
    const auto next = [&](std::string_view reply) { return reply.substr(prefix.length, suffix.size()); };
    const auto* const first = replies_.sorted.data();
    const auto* begin = std::partition_point(first + prefix.begin, first + prefix.end,
                                             [&](auto reply) { return next(reply) < suffix; });
    const auto* end =
        std::partition_point(begin, first + prefix.end, [&](auto reply) { return next(reply) == suffix; });
    if (begin == end) return {};
    return {static_cast<std::size_t>(begin - first), static_cast<std::size_t>(end - first),
            prefix.length + suffix.size()};
  }

  TextCalls calls_;
  const Replies& replies_;
  TextRoles roles_;
  ValuePool<Prefix, HashPrefix> prefixes_;
  std::vector<bool> dispensable_;
};

}  // namespace
}  // namespace redlin::checker::detail

namespace redlin::checker::models {

Verdict Text::shortcut(std::span<const Call<Input, Output>> calls, std::span<const Span> spans,
                       const Options& options) {
  const detail::Replies replies(calls);
  return detail::judge_with_lookahead(spans, options,
                                      [&](std::span<const Span> judged, const Options& share) {
                                        detail::TextProblem problem(calls, judged, replies);
                                        return detail::search_single_object(problem, share, problem.hints());
                                      });
}

}  // namespace redlin::checker::models
