#pragma once

#include <stdexcept>

namespace redlin {

// The target cannot be reached or used. The message names the cause, and holds no password.
class TargetError : public std::runtime_error {
 public:
  using runtime_error::runtime_error;
};

// The server has turned a new connection away, as it has reached its limit.
class TooManyClients : public TargetError {
 public:
  using TargetError::TargetError;
};

}  // namespace redlin
