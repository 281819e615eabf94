// Any bytes, as a Jepsen history of any model, give a verdict or an InputError. Both searches agree.

#include "checker/library/jepsen/check.h"
#include "histories/format/files.h"
#include "tests/fuzz/fuzz_target.h"

void fuzz(std::string_view input) {
  using redlin::checker::Algorithm;
  using redlin::jepsen::FileOutcome;
  for (const auto& model : redlin::jepsen::model_names()) {
    const auto judge = [&](Algorithm algorithm) {
      return redlin::jepsen::check(input, "input", model, {algorithm, std::chrono::milliseconds(200)})
          .outcome;
    };
    try {
      const auto fast = judge(Algorithm::fast);
      const auto plain = judge(Algorithm::plain);
      require(fast == plain || fast == FileOutcome::undecided || plain == FileOutcome::undecided,
              "the searches agree");
    } catch (const redlin::InputError& error) {
      require(std::string_view(error.what()).find('\x1b') == std::string_view::npos,
              "messages hold no escape");
    }
  }
}
