// Each row of expected.tsv names a file of this folder, its options, and the exit codes that are right for
// it. A scenario is explored, and any other file is checked.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>
#include <filesystem>
#include <fstream>
#include <set>
#include <sstream>

#include "tests/support/shell.h"

namespace redlin {
namespace {

constexpr const char* cases_folder = REDLIN_SOURCE_DIR "/tests/harness/cli/cases";

struct Row {
  std::string file;
  std::string options;
  std::string codes;  // Separated by spaces.

  friend std::ostream& operator<<(std::ostream& out, const Row& row) { return out << row.file; }
};

std::vector<Row> read_rows() {
  std::ifstream table(fmt::format("{}/expected.tsv", cases_folder));
  std::vector<Row> rows;
  std::string line;
  std::getline(table, line);  // The headings.
  while (std::getline(table, line)) {
    std::istringstream columns(line);
    Row& row = rows.emplace_back();
    for (std::string* column : {&row.file, &row.options, &row.codes}) std::getline(columns, *column, '\t');
  }
  return rows;
}

std::string name_of(const testing::TestParamInfo<Row>& row) {
  std::string name = row.param.file + row.param.options;
  std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return name;
}

class Case : public testing::TestWithParam<Row> {};

TEST_P(Case, GetsARightExitCode) {
  const auto& [file, options, codes] = GetParam();
  const std::string path = fmt::format("{}/{}", cases_folder, file);
  ASSERT_TRUE(std::filesystem::exists(path));  // Or exit code 2 would be no test.
  const test::Ended ended = test::Shell()(
      fmt::format("redlin {} '{}' {}", file.ends_with(".lua") ? "explore" : "check", path, options));
  EXPECT_TRUE(fmt::format(" {} ", codes).find(fmt::format(" {} ", ended.code)) != std::string::npos)
      << "exit code " << ended.code << ", but the right ones are " << codes << '\n'
      << ended.output;
}

INSTANTIATE_TEST_SUITE_P(Table, Case, testing::ValuesIn(read_rows()), name_of);

TEST(Cases, EachFileHasARow) {
  std::set<std::string> known{"CMakeLists.txt", "cases_test.cpp", "expected.tsv"};
  for (const Row& row : read_rows()) known.insert(row.file);
  for (const auto& entry : std::filesystem::directory_iterator(cases_folder))
    EXPECT_TRUE(known.contains(entry.path().filename())) << entry.path();
}

}  // namespace
}  // namespace redlin
