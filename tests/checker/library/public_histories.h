// Porcupine's and Knossos's test histories, which are not ours to ship. See docs/library.md.
#pragma once

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "checker/library/jepsen/check.h"

namespace redlin::jepsen {

struct PublicHistory {
  std::string file;
  std::string model;
  FileOutcome outcome = FileOutcome::undecided;
  std::string text;
};

inline constexpr const char* no_public_histories =
    "REDLIN_PUBLIC_HISTORIES names no folder with an expected.tsv";

// Empty when the folder is absent.
inline std::vector<PublicHistory> read_public_histories() {
  const char* setting = std::getenv("REDLIN_PUBLIC_HISTORIES");
  const auto folder = std::string(setting != nullptr ? setting : REDLIN_SOURCE_DIR "/../shared/public") + '/';
  std::ifstream table(folder + "expected.tsv");
  std::vector<PublicHistory> histories;
  std::string file;
  std::string model;
  std::string verdict;
  for (std::getline(table, file); table >> file >> model >> verdict;) {
    std::ostringstream text;
    text << std::ifstream(folder + file).rdbuf();
    histories.push_back({file, model,
                         verdict == "violation" ? FileOutcome::violation : FileOutcome::linearizable,
                         text.str()});
  }
  return histories;
}

}  // namespace redlin::jepsen
