#include "harness/run/inputs.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "histories/files.h"
#include "protocol/text.h"

namespace redlin {
namespace {

std::vector<std::string> files_in(const std::string& folder, std::span<const std::string_view> extensions) {
  std::vector<std::string> files;
  try {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
      const std::string extension = to_lower(entry.path().extension().string());
      const bool hidden = entry.path().filename().string().starts_with('.');
      if (!hidden && !entry.is_directory() &&
          std::count(extensions.begin(), extensions.end(), extension) > 0) {
        files.push_back(entry.path().string());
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

std::vector<std::string> list_inputs(std::span<const std::string> paths,
                                     std::span<const std::string_view> extensions, Shard shard) {
  if (std::count(paths.begin(), paths.end(), "-") > 1)
    throw InputError("-", 0, "standard input can be read only once");
  std::vector<std::string> share;
  std::uint64_t position = 0;
  for (const std::string& path : paths) {
    std::error_code error;
    const bool is_folder = path != "-" && std::filesystem::is_directory(path, error);
    if (error) throw InputError(path, 0, error.message());
    for (std::string& file : is_folder ? files_in(path, extensions) : std::vector{path}) {
      if (position++ % shard.count == shard.index) share.push_back(std::move(file));
    }
  }
  return share;
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("/._-:,@=+%").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::all_of(text.begin(), text.end(), is_plain)) return std::string(text);
  std::string word = "'";
  for (const char c : text) word += c == '\'' ? std::string_view("'\\''") : std::string_view(&c, 1);
  return word + "'";
}

}  // namespace redlin
