#include "histories/workload/swarm_settings.h"

#include <rapidcheck.h>

namespace redlin::workload {

Swarm draw_swarm(std::uint64_t seed) {
  using rc::gen::set;
  using enum Swarm::Alphabet;
  const auto number = [](std::initializer_list<std::pair<std::size_t, std::uint32_t>> weighted) {
    return rc::gen::weightedElement<std::uint32_t>(weighted);
  };
  const auto once_in = [](std::size_t rounds) {
    return rc::gen::weightedElement<bool>({{rounds - 1, false}, {1, true}});
  };
  static const auto swarms = rc::gen::build<Swarm>(
      set(&Swarm::alphabet, rc::gen::weightedElement<Swarm::Alphabet>(
                                {{28, digits}, {10, letters}, {2, awkward}, {1, binary}, {1, boundaries}})),
      set(&Swarm::letters, number({{1, 1}, {3, 2}, {3, 3}, {1, 4}})), set(&Swarm::unique_values, once_in(2)),
      set(&Swarm::equal_scores, once_in(4)), set(&Swarm::lower_case, once_in(20)),
      set(&Swarm::outgrown, once_in(4)), set(&Swarm::clock_ids, once_in(2)),
      set(&Swarm::resp3_percent, number({{5, 0}, {3, 50}, {1, 100}})),
      set(&Swarm::odd_argument_percent, number({{6, 0}, {3, 4}, {1, 20}})),
      set(&Swarm::wrong_type_percent, number({{6, 0}, {3, 5}, {1, 25}})),
      set(&Swarm::keys_per_type, number({{1, 1}, {4, 2}, {2, 3}, {1, 4}})),
      set(&Swarm::clients, number({{6, 2}, {6, 3}, {6, 4}, {4, 6}, {4, 8}})),
      set(&Swarm::transaction_length_max, number({{2, 2}, {3, 3}, {1, 6}})),
      set(&Swarm::pipeline_depth, number({{2, 1}, {2, 4}, {4, 8}, {2, 16}})),
      set(&Swarm::crowd, number({{4, 1}, {1, 2}, {1, 6}})),
      set(&Swarm::width, number({{14, 0}, {1, 24}, {1, 160}})),
      set(&Swarm::race_length, number({{15, 1}, {1, 4}})));
  return swarms(rc::Random(seed)).value();
}

}  // namespace redlin::workload
