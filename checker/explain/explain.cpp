#include "checker/explain/explain.h"

#include "checker/explain/words.h"

namespace redlin {

Explanation explain(const History& history, const Failed& failed, const CheckOptions&, Depth) {
  return {.kind = "wrong-reply",
          .commands = {explaining::identity_name(history.operations[failed.culprit].command)},
          .sentence =
              "No order explains the reply to " + explaining::Words(history).operation(failed.culprit) + ".",
          .culprit = failed.culprit,
          .allowed = failed.allowed,
          .operations = {failed.culprit}};
}

}  // namespace redlin
