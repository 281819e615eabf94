// LCS: the longest common subsequence of two strings.
#include <algorithm>
#include <string>
#include <vector>

#include "impl/commands/call.h"
#include "protocol/resp.h"

namespace redlin::impl {
namespace {

struct LcsOptions {
  bool length_only = false;
  bool indexes = false;
  bool with_lengths = false;
  std::int64_t length_min = 0;
};

// Bytes of the subsequence that are adjacent in both strings.
struct CommonRun {
  std::size_t in_first;
  std::size_t in_second;
  std::size_t length;
};

std::optional<LcsOptions> lcs_options(const HandlerCall& call) {
  LcsOptions options;
  for (std::size_t i = 3; i < call.args.size(); ++i) {
    if (call.is(i, "LEN")) {
      options.length_only = true;
    } else if (call.is(i, "IDX")) {
      options.indexes = true;
    } else if (call.is(i, "WITHMATCHLEN")) {
      options.with_lengths = true;
    } else if (call.is(i, "MINMATCHLEN") && i + 1 < call.args.size()) {
      const auto length = call.integer(++i);
      if (!length) return std::nullopt;
      options.length_min = *length;
    } else {
      return call.fail(errors::syntax);
    }
  }
  if (options.length_only && options.indexes)
    return call.fail("ERR LEN and IDX exclude each other; IDX gives both");
  return options;
}

// Last run first. Of several subsequences it picks the one that Redis does.
std::vector<CommonRun> common_runs(std::string_view first, std::string_view second) {
  const std::size_t width = second.size() + 1;
  std::vector<std::uint32_t> lengths((first.size() + 1) * width);
  const auto best = [&](std::size_t i, std::size_t j) -> std::uint32_t& { return lengths[(i * width) + j]; };
  for (std::size_t i = 0; i < first.size(); ++i) {
    for (std::size_t j = 0; j < second.size(); ++j) {
      best(i + 1, j + 1) = first[i] == second[j] ? best(i, j) + 1 : std::max(best(i, j + 1), best(i + 1, j));
    }
  }
  std::vector<CommonRun> runs;
  for (std::size_t i = first.size(), j = second.size(); i > 0 && j > 0;) {
    std::size_t length = 0;
    for (; i > 0 && j > 0 && first[i - 1] == second[j - 1]; --i, --j) ++length;
    if (length > 0) {
      runs.push_back({i, j, length});
    } else {
      --(best(i - 1, j) > best(i, j - 1) ? i : j);
    }
  }
  return runs;
}

void reply_runs(Output& out, std::vector<CommonRun> runs, const LcsOptions& options) {
  std::erase_if(
      runs, [&](const CommonRun& run) { return static_cast<std::int64_t>(run.length) < options.length_min; });
  out.array(runs.size());
  for (const CommonRun& run : runs) {
    out.array(options.with_lengths ? 3 : 2);
    for (const std::size_t start : {run.in_first, run.in_second}) {
      out.array(2);
      out.count(start);
      out.count(start + run.length - 1);
    }
    if (options.with_lengths) out.count(run.length);
  }
}

void lcs(const HandlerCall& call) {
  const KeyHandle first = call.keys.open(call.args[1]);
  const KeyHandle second = call.keys.open(call.args[2]);
  if (first.holds_other_than(Kind::string) || second.holds_other_than(Kind::string)) {
    return call.out.error("ERR The specified keys must contain string values");
  }
  const auto options = lcs_options(call);
  if (!options) return;
  if ((first.string().size() + 1) * (second.string().size() + 1) * sizeof(std::uint32_t) >
      resp_bulk_bytes_max) {
    return call.out.error("ERR these strings are too long for LCS, which may use 512 MiB");
  }
  const auto runs = common_runs(first.string(), second.string());
  std::string common;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run)
    common += first.string().substr(run->in_first, run->length);
  if (options->length_only) return call.out.count(common.size());
  if (!options->indexes) return call.out.bulk(common);
  call.out.map(2);
  call.out.bulk("matches");
  reply_runs(call.out, runs, *options);
  call.out.bulk("len");
  call.out.count(common.size());
}

}  // namespace

Bindings lcs_commands() { return {{"LCS", lcs}}; }

}  // namespace redlin::impl
