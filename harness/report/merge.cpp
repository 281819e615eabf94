#include "harness/report/merge.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <set>

#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>

#include "harness/report/shell_command.h"
#include "harness/report/summary.h"
#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin {
namespace {

namespace fs = std::filesystem;

void join_distinct(std::string& list, const std::string& item) {
  if (item.empty() || fmt::format(", {}, ", list).find(fmt::format(", {}, ", item)) != std::string::npos)
    return;
  list += list.empty() ? item : ", " + item;
}

// Adds everything from a shard except its anomalies.
void add_totals(Report& merged, const Report& shard) {
  join_distinct(merged.mode, shard.mode);
  // Each shard may have started a server of its own, on another port.
  if (merged.target.empty()) merged.target = shard.target;
  if (merged.baseline.empty()) merged.baseline = shard.baseline;
  if (merged.target != shard.target && !merged.target.ends_with(" and others"))
    merged.target += " and others";
  join_distinct(merged.server, shard.server);
  join_distinct(merged.dialect, shard.dialect);
  if (merged.seed != shard.seed) merged.seed.reset();
  if (merged.conclusion != shard.conclusion) merged.conclusion.clear();
  merged.interrupted |= shard.interrupted;
  merged.operations += shard.operations;
  merged.seconds = std::max(merged.seconds, shard.seconds);
  for (const Count& count : shard.exercised) merged.count(count.name, count.value);
  for (const Count& reason : shard.undecided) merged.count_undecided(reason.name, reason.value);
  for (const std::string& feature : shard.left_out) {
    if (std::ranges::count(merged.left_out, feature) == 0) merged.left_out.push_back(feature);
  }
  merged.left_out_because.insert(shard.left_out_because.begin(), shard.left_out_because.end());
  for (const std::string& feature : shard.untested_features) {
    if (std::ranges::count(merged.untested_features, feature) == 0)
      merged.untested_features.push_back(feature);
  }
  merged.inputs.insert(merged.inputs.end(), shard.inputs.begin(), shard.inputs.end());
  std::erase_if(merged.unmatched_allowances, [&](const std::string& entry) {
    return std::ranges::count(shard.unmatched_allowances, entry) == 0;
  });
}

// The shards seen so far, which must all be I/N for the same N.
class ShardSet {
 public:
  void add(const std::string& name, const std::string& path) {
    const std::size_t slash = name.find('/');
    const std::int64_t index = parse_integer(name.substr(0, slash)).value_or(-1);
    const std::int64_t count = parse_integer(name.substr(slash + 1)).value_or(0);
    if (index < 0 || index > count) throw InputError(path, 0, "names no valid shard: " + printable(name));
    if (count_ != 0 && count != count_) {
      throw InputError(path, 0, fmt::format("is shard {}, but an earlier one was one of {}", name, count_));
    }
    count_ = count;
    if (!indices_.insert(index).second) throw InputError(path, 0, fmt::format("repeats shard {}", name));
  }

  void describe(Report& merged) const {
    for (const std::int64_t index : indices_) merged.shards.push_back(fmt::format("{}/{}", index, count_));
    // A merge of merges may have completed the set.
    std::erase_if(merged.undecided, [](const Count& reason) { return reason.name.starts_with(missing); });
    if (std::ssize(indices_) >= count_) return;
    merged.count_undecided(fmt::format("{}{} of {} were merged", missing, indices_.size(), count_));
  }

 private:
  static constexpr std::string_view missing = "shards are missing: ";
  std::set<std::int64_t> indices_;
  std::int64_t count_ = 0;
};

// Points `path` at the file of that name in the shard's folder, which may have come from another machine, or
// at a copy of it. A file from elsewhere, such as an input of `check`, stays as it is named.
void adopt_file(std::string& path, std::string& replay, const fs::path& shard_folder,
                const std::string& out_folder) {
  const fs::path source = shard_folder / fs::path(path).filename();
  if (path.empty() || !fs::is_regular_file(fs::symlink_status(source))) return;
  std::string adopted = source;
  if (!out_folder.empty()) {
    const std::string contents = read_whole_file(source);
    adopted = fs::path(out_folder) / source.filename();
    if (!fs::exists(adopted) || read_whole_file(adopted) != contents)
      adopted = write_new_file(adopted, contents);
  }
  boost::replace_first(replay, " " + shell_word(path), " " + shell_word(adopted));
  path = adopted;
}

}  // namespace

Report merge_reports(std::span<const std::string> paths, const std::string& out_folder) {
  Report merged;
  ShardSet shards;
  std::set<fs::path> seen;
  std::map<std::string, fs::path> folder_of_example;
  const auto key_of = [](const Anomaly& anomaly) {
    return identity_of(anomaly) + (anomaly.known ? " known" : "");
  };
  Report fixed;
  for (const std::string& path : paths) {
    const fs::path summary = fs::is_directory(path) ? fs::path(path) / "summary.json" : fs::path(path);
    Report shard = read_summary(summary);
    if (!seen.insert(fs::weakly_canonical(summary)).second) throw InputError(path, 0, "is given twice");
    if (seen.size() == 1) {
      merged.seed = shard.seed;
      merged.conclusion = shard.conclusion;
      merged.unmatched_allowances = shard.unmatched_allowances;
    }
    for (const std::string& name : shard.shards) shards.add(name, summary);
    add_totals(merged, shard);
    for (Anomaly& anomaly : shard.anomalies) {
      const std::string key = key_of(anomaly);
      if (merged.add(std::move(anomaly))) folder_of_example[key] = summary.parent_path();
    }
    for (Anomaly& anomaly : shard.fixed) fixed.add(std::move(anomaly));
  }
  merged.fixed = std::move(fixed.anomalies);
  std::erase_if(merged.fixed, [&](const Anomaly& each) {
    return merged.find({each.kind, each.commands, true}) != nullptr;
  });
  shards.describe(merged);
  for (Anomaly& anomaly : merged.anomalies) {
    adopt_file(anomaly.history, anomaly.replay, folder_of_example[key_of(anomaly)], out_folder);
    adopt_file(anomaly.log, anomaly.replay, folder_of_example[key_of(anomaly)], out_folder);
  }
  return merged;
}

}  // namespace redlin
