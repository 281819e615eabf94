// Lists the files that a subcommand is given, and takes one shard of them.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace redlin {

// Takes every `count`th round or file, starting at `index`.
struct Shard {
  std::uint64_t index = 0;
  std::uint64_t count = 1;

  // For Report::shards, which counts from 1.
  [[nodiscard]] std::vector<std::string> names() const;
};

struct InputList {
  std::vector<std::string> files;
  std::vector<std::string> skipped;  // What else the folders hold, for Report::left_out.
};

// The shard's share of these files, and of those with one of the extensions in these folders and below, in
// the order of their names. ".gz" may follow an extension. Hidden files and reports are skipped. "-" is
// standard input. Throws InputError for a path that holds nothing.
InputList list_inputs(std::span<const std::string> paths, std::span<const std::string_view> extensions,
                      Shard shard);

}  // namespace redlin
