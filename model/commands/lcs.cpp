#include <algorithm>

#include "model/commands/common.h"

namespace redlin::model {
namespace {

// Positions in the two strings that hold the same byte.
struct LcsMatch {
  std::size_t first = 0;
  std::size_t second = 0;
};

// One longest common subsequence, from its end. Of several, Redis gives the one that this walk finds.
std::vector<LcsMatch> common_subsequence(std::string_view first, std::string_view second) {
  constexpr std::size_t cells_max = std::size_t{1} << 24U;
  const std::size_t width = second.size() + 1;
  if ((first.size() + 1) * width > cells_max)
    throw Unjudgeable{"LCS compares strings too long for the model"};
  std::vector<std::uint32_t> lengths((first.size() + 1) * width);
  const auto length = [&](std::size_t i, std::size_t j) -> std::uint32_t& {
    return lengths[(i * width) + j];
  };
  for (std::size_t i = 1; i <= first.size(); ++i) {
    for (std::size_t j = 1; j <= second.size(); ++j) {
      length(i, j) = first[i - 1] == second[j - 1] ? length(i - 1, j - 1) + 1
                                                   : std::max(length(i - 1, j), length(i, j - 1));
    }
  }
  std::vector<LcsMatch> matches;
  for (std::size_t i = first.size(), j = second.size(); i > 0 && j > 0;) {
    if (first[i - 1] == second[j - 1]) {
      matches.push_back({--i, --j});
    } else {
      --(length(i - 1, j) > length(i, j - 1) ? i : j);
    }
  }
  return matches;
}

Array matching_runs(const std::vector<LcsMatch>& matches, std::int64_t length_min, bool with_lengths) {
  Array runs;
  for (std::size_t at = 0, length = 1; at < matches.size(); at += std::exchange(length, 1)) {
    const LcsMatch last = matches[at];
    while (at + length < matches.size() && matches[at + length].first + length == last.first &&
           matches[at + length].second + length == last.second) {
      ++length;
    }
    if (std::cmp_less(length, length_min)) continue;
    const auto ending_at = [&](std::size_t end) {
      return Array{count_reply(end + 1 - length), count_reply(end)};
    };
    Array run{ending_at(last.first), ending_at(last.second)};
    if (with_lengths) run.push_back(count_reply(length));
    runs.emplace_back(std::move(run));
  }
  return runs;
}

Reply lcs(Context& context, Args args) {
  const auto first = context.keys.find<String>(args[1]);
  const auto second = context.keys.find<String>(args[2]);
  if (first.wrong_type || second.wrong_type) return ErrorText{"ERR both keys must hold strings"};
  bool wants_length = false;
  bool wants_runs = false;
  bool with_lengths = false;
  std::optional<std::int64_t> length_min = 0;
  for (OptionReader options(args, 3); !options.done();) {
    if (options.take_flag({{"LEN", &wants_length}, {"IDX", &wants_runs}, {"WITHMATCHLEN", &with_lengths}}))
      continue;
    if (!options.take("MINMATCHLEN", 1) || !(length_min = parse_integer(options.next())))
      return errors::syntax;
  }
  if (wants_length && wants_runs) return errors::syntax;
  // Redis holds its table of four-byte lengths to the limit on a string.
  const std::uint64_t table_bytes = (first->size() + 1) * (second->size() + 1) * 4;
  if (exceeds_string_limit(context, table_bytes, errors::string_limit_phrase)) return errors::too_long;

  const std::string first_bytes = first->bytes();
  const auto matches = common_subsequence(first_bytes, second->bytes());
  if (wants_length) return count_reply(matches.size());
  if (wants_runs) {
    return {ReplyType::map,
            Array{bulk("matches"), matching_runs(matches, length_min.value_or(0), with_lengths), bulk("len"),
                  count_reply(matches.size())}};
  }
  std::string common_bytes;
  for (auto match = matches.rbegin(); match != matches.rend(); ++match)
    common_bytes += first_bytes[match->first];
  return Bulk{common_bytes};
}

}  // namespace

Definitions lcs_commands() { return {{"LCS", lcs}}; }

}  // namespace redlin::model
