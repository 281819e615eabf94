#include "explore/scenario_file.h"

#include <algorithm>
#include <filesystem>
#include <utility>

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

ScenarioFile::ScenarioFile(std::string path)
    : path_(std::move(path)), text_(lua::after_shebang(read_lua_file(path_))) {}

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
  const auto folder = fs::canonical(fs::absolute(path_).parent_path());
  const auto file = fs::weakly_canonical(folder / name);
  if (name.find('\0') != std::string::npos || std::ranges::mismatch(folder, file).in1 != folder.end()) {
    throw std::runtime_error(show_word(name) + " is outside the scenario's folder");
  }
  if (!fs::is_regular_file(file))
    throw std::runtime_error("there is no file " + show_word(name) + " beside the scenario");
  return scripts_.emplace(name, read_lua_file(file)).first->second;
}

}  // namespace redlin::scenario
