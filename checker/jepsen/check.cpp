#include "checker/jepsen/check.h"

namespace redlin::jepsen {

std::vector<std::string> model_names() { return {"register", "kv", "mutex", "set", "queue"}; }

}  // namespace redlin::jepsen
