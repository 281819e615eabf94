#include "harness/cli/failure.h"

#include <algorithm>
#include <cstdio>
#include <new>
#include <string>

#include "harness/net/endpoint.h"
#include "harness/report/output.h"
#include "protocol/text.h"

namespace redlin::cli {
namespace {

bool result_printed = false;

// A message may repeat any word of the command line, such as a URL that stands in the wrong place.
std::string safe_message(std::string message, std::span<char* const> words) {
  for (std::string_view word : words) {
    if (word.starts_with("--")) word.remove_prefix(word.find('=') + 1);
    const std::string harmless = without_password(word);
    if (harmless == word) continue;
    for (std::size_t at = message.find(word); at != std::string::npos;
         at = message.find(word, at + harmless.size())) {
      message.replace(at, word.size(), harmless);
    }
  }
  std::string lines;
  for (std::size_t start = 0; start < message.size();) {
    const std::size_t end = std::min(message.find('\n', start), message.size());
    lines += (start > 0 ? "\n" : "") + printable(std::string_view(message).substr(start, end - start));
    start = end + 1;
  }
  return lines;
}

}  // namespace

void note_result_printed() { result_printed = true; }

int report_failure(const std::exception& error, std::span<char* const> words) {
  const bool out_of_memory = dynamic_cast<const std::bad_alloc*>(&error) != nullptr;
  const std::string message = out_of_memory ? "out of memory" : safe_message(error.what(), words);
  const Outcome outcome = out_of_memory ? Outcome::undecided : Outcome::error;
  std::fprintf(stderr, "redlin: %s\n", message.c_str());
  if (!result_printed && std::find(words.begin(), words.end(), std::string_view("--json")) != words.end()) {
    const std::string object = to_json({.inputs = {{.outcome = outcome, .message = message}}});
    std::printf("%s%s", object.c_str(), object.ends_with('\n') ? "" : "\n");
  }
  return static_cast<int>(outcome);
}

}  // namespace redlin::cli
