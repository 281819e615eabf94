// The entry point that libFuzzer calls, for a program that defines fuzz().
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <iostream>
#include <string_view>

void fuzz(std::string_view input);

inline void require(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "not true: " << what << '\n';
  std::abort();
}

// NOLINTNEXTLINE(misc-definitions-in-headers): each fuzzer is a program of one file.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
