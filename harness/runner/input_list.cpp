#include "harness/runner/input_list.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "histories/format/files.h"
#include "protocol/text.h"

namespace redlin {
namespace {

// Hidden files, and the reports that redlin and Jepsen write beside histories.
bool is_passed_over(const std::filesystem::path& path) {
  const std::string name = path.filename();
  return name.starts_with('.') || name == "results.edn" || name == "timelines.json" ||
         (name.starts_with("summary") && name.ends_with(".json"));
}

bool has_extension(const std::filesystem::path& path, std::span<const std::string_view> extensions) {
  const std::string extension = to_lower(path.extension().string());
  return extension == ".gz" ? has_extension(path.stem(), extensions)
                            : std::ranges::count(extensions, extension) > 0;
}

std::vector<std::string> files_in(const std::string& folder, std::span<const std::string_view> extensions,
                                  std::vector<std::string>& skipped) {
  std::vector<std::string> files;
  try {
    for (std::filesystem::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
      if (is_passed_over(entry->path())) {
        entry.disable_recursion_pending();
        skipped.push_back(entry->path());
      } else if (!entry->is_directory() && has_extension(entry->path(), extensions)) {
        files.push_back(entry->path());
      } else if (!entry->is_directory() || entry->is_symlink()) {
        skipped.push_back(entry->path());
      }
    }
  } catch (const std::filesystem::filesystem_error& error) {
    throw InputError(folder, 0, error.code().message());
  }
  if (files.empty())
    throw InputError(folder, 0, fmt::format("it holds no {} file", fmt::join(extensions, " or ")));
  std::sort(files.begin(), files.end());
  return files;
}

}  // namespace

std::vector<std::string> Shard::names() const {
  if (count == 1) return {};
  return {fmt::format("{}/{}", index + 1, count)};
}

InputList list_inputs(std::span<const std::string> paths, std::span<const std::string_view> extensions,
                      Shard shard) {
  if (std::count(paths.begin(), paths.end(), "-") > 1) throw InputError("-", 0, "it can be read only once");
  InputList list;
  std::uint64_t position = 0;
  for (const std::string& path : paths) {
    std::error_code error;
    const bool is_folder = path != "-" && std::filesystem::is_directory(path, error);
    if (error) throw InputError(path, 0, error.message());
    for (std::string& file : is_folder ? files_in(path, extensions, list.skipped) : std::vector{path}) {
      if (position++ % shard.count == shard.index) list.files.push_back(std::move(file));
    }
  }
  std::ranges::sort(list.skipped);
  return list;
}

}  // namespace redlin
