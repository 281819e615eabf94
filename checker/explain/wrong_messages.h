// Explains a violation that is about subscriptions or their messages. The other classifiers know only keys.
#pragma once

#include <optional>

#include "checker/explain/explain.h"

namespace redlin::explaining {

// Nothing for any other violation.
std::optional<Explanation> explain_wrong_messages(const History& history, const RedisViolation& failed,
                                                  const CheckOptions& options);

}  // namespace redlin::explaining
