#pragma once

#include <cstdint>
#include <initializer_list>
#include <random>

namespace redlin::oracle {

template <class Item>
Item one_of(std::minstd_rand& random, std::initializer_list<Item> items) {
  return std::data(items)[(random() >> 8U) % items.size()];
}

inline bool once_in(std::minstd_rand& random, std::uint32_t count) { return (random() >> 8U) % count == 0; }

}  // namespace redlin::oracle
