#pragma once

#include <stdexcept>

namespace redlin {

// The target cannot be reached or used. The message names the cause, and holds no password.
class TargetError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

}  // namespace redlin
