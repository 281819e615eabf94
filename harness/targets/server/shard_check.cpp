#include "harness/targets/server/shard_check.h"

#include <algorithm>

#include "harness/client/target_error.h"
#include "harness/targets/server/introspection.h"
#include "histories/workload/script_catalogue.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// A prime, so that a fault on every Nth read does not hit the same keys in both passes.
constexpr int keys_tried = 37;

// For each of several absent keys: whether a read that is routed by it also sees a key that exists. It only
// reads across keys, so it leaves nothing on a wrong shard. Empty if the answers vary, as on a faulty server.
std::vector<bool> reads_across_keys(ConnectionPool& node, const std::string& prefix, bool by_script) {
  const std::string present = prefix + "shard";
  call_or_error(node, {by_script ? "SET" : "SADD", present, "1"});
  const Reply expected = by_script ? Array{Null{}, Bulk{"1"}} : Array{Bulk{"1"}};
  const auto read_all = [&] {
    std::vector<bool> seen;
    for (int number = 0; number < keys_tried; ++number) {
      // Some hash functions put names that differ only at their end on one shard.
      const std::string absent = prefix + sha1_hex(std::to_string(number));
      const Command read = by_script ? Command{"EVAL", workload::scripts::get_both, "2", absent, present}
                                     : Command{"SUNION", absent, present};
      seen.push_back(equivalent(expected, call_or_error(node, read)));
    }
    return seen;
  };
  std::vector<bool> seen = read_all();
  if (std::ranges::count(seen, false) > 0 && read_all() != seen) seen.clear();
  node.call({"DEL", present});
  return seen;
}

}  // namespace

void require_one_shard(ConnectionPool& node, const std::string& tagged_prefix, bool has_hash_tag) {
  if (call_or_error(node, {"DEL", tagged_prefix}).is<Error>()) return;  // A key could not be removed.
  const std::string url = printable(node.endpoint().url());
  std::vector<bool> tagged = reads_across_keys(node, tagged_prefix, false);
  const bool by_script = std::ranges::count(tagged, true) == 0;
  if (by_script) tagged = reads_across_keys(node, tagged_prefix, true);
  if (std::ranges::count(tagged, true) == 0) return;  // The read itself is at fault, as the run will show.
  if (std::ranges::count(tagged, false) > 0) {
    throw TargetError(
        url +
        " spreads keys over shards even if they share a hash tag. Set the proxy to hash only what "
        "stands between { and }, and pass --hash-tag");
  }
  if (has_hash_tag) return;
  std::string plain_prefix = tagged_prefix;
  std::erase_if(plain_prefix, [](char letter) { return letter == '{' || letter == '}'; });
  if (std::ranges::count(reads_across_keys(node, plain_prefix, by_script), false) > 0) {
    throw TargetError(
        url +
        " spreads keys over shards: a command sees two keys only if they share a hash tag. Pass "
        "--hash-tag to keep each round's keys on one shard");
  }
}

}  // namespace redlin
