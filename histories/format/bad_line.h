// How the parts of the reader refuse a line.
#pragma once

#include <stdexcept>

namespace redlin {

// what() gives the cause, without file or line.
class BadLine : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace redlin
