#include "explore/scenario_file.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include <fmt/core.h>

#include "histories/format/encoding.h"
#include "histories/format/files.h"
#include "lua/shebang.h"
#include "lua/tokens.h"
#include "protocol/text.h"

namespace redlin::scenario {
namespace {

std::string read_lua_file(const std::string& path) {
  return std::string(without_byte_order_mark(read_whole_file(path), path));
}

}  // namespace

ScenarioFile::ScenarioFile(std::string path, std::vector<std::string> script_folders)
    : path_(std::move(path)),
      script_folders_(std::move(script_folders)),
      text_(lua::after_shebang(read_lua_file(path_))) {
  for (const std::string& folder : script_folders_) {
    if (!std::filesystem::is_directory(folder))
      throw std::invalid_argument("--scripts: there is no folder " + show_word(folder));
  }
  script_folders_.insert(script_folders_.begin(), std::filesystem::absolute(path_).parent_path());
}

int ScenarioFile::line_of(std::string_view word) const {
  const auto tokens = lua::tokenize(text_).value_or(std::vector<lua::Token>());
  for (const auto wanted : {word, std::string_view("return")}) {
    const auto found = std::ranges::find(tokens.rbegin(), tokens.rend(), wanted, &lua::Token::text);
    if (found != tokens.rend() && !wanted.empty())
      return 1 + static_cast<int>(std::count(text_.data(), found->text.data(), '\n'));
  }
  return 1;
}

std::string_view ScenarioFile::file_with(std::string_view text) const {
  const auto found = std::ranges::find_if(scripts_, [&](const auto& file) { return file.second == text; });
  return found == scripts_.end() ? std::string_view() : found->first;
}

const std::string& ScenarioFile::script(const std::string& name) {
  if (const auto known = scripts_.find(name); known != scripts_.end()) return known->second;
  namespace fs = std::filesystem;
  bool is_inside = false;
  for (const std::string& given : script_folders_) {
    const auto folder = fs::canonical(given);
    const auto file = fs::weakly_canonical(folder / name);
    if (name.find('\0') != std::string::npos || std::ranges::mismatch(folder, file).in1 != folder.end())
      continue;
    if (fs::is_regular_file(file)) return scripts_.emplace(name, read_lua_file(file)).first->second;
    is_inside = true;
  }
  if (!is_inside)
    throw std::runtime_error(show_word(name) +
                             " is outside the scenario's folder; name its folder with --scripts");
  throw std::runtime_error("there is no file " + show_word(name) + " beside the scenario" +
                           (script_folders_.size() > 1 ? " or in a folder of --scripts" : ""));
}

std::vector<std::string_view> ScenarioFile::texts() const {
  std::vector<std::string_view> all{text_};
  for (const auto& [name, text] : scripts_) all.emplace_back(text);
  return all;
}

// Takes in more lines around the wanted one, until they stand in just one place.
std::optional<std::string> ScenarioFile::locate(const SourceLine& line) const {
  std::vector<std::size_t> starts{0};
  for (std::size_t at = 0; at < line.source.size(); ++at) {
    if (line.source[at] == '\n' || at + 1 == line.source.size()) starts.push_back(at + 1);
  }
  if (const std::string_view name = file_with(line.source); !name.empty())
    return fmt::format("{}:{}", printable(name), line.number);
  const auto wanted = static_cast<std::size_t>(line.number) - 1;
  constexpr std::size_t margin_max = 8;
  for (std::size_t margin = 0; margin <= margin_max && wanted + 1 < starts.size(); ++margin) {
    const std::size_t lines_before = std::min(margin, wanted);
    const std::size_t from = starts[wanted - lines_before];
    const std::string_view part =
        line.source.substr(from, starts[std::min(wanted + 1 + margin, starts.size() - 1)] - from);
    std::vector<std::string> places;
    const auto search = [&](std::string_view name, std::string_view text) {
      for (auto at = text.find(part); at != std::string_view::npos && places.size() < 2;
           at = text.find(part, at + 1))
        places.push_back(fmt::format("{}:{}", printable(name),
                                     std::ranges::count(text.substr(0, at), '\n') + 1 + lines_before));
    };
    search(path_, text_);
    for (const auto& [name, text] : scripts_) search(name, text);
    if (places.size() == 1) return places.front();
  }
  return std::nullopt;
}

}  // namespace redlin::scenario
