// The options for replicas, sentinels and clusters. `./dev replication` has the long trials.
#include <gtest/gtest.h>

#include "tests/support/shell.h"

namespace redlin::test {
namespace {

const std::string sixty_rounds = "redlin run --seed 1 --rounds 60 ";
const std::string spawn_node = "--spawn 'redis-server --bind 127.0.0.1 --port {port} --dir {dir}";

TEST(Replicas, AreSpawnedAndRead) {
  const Shell shell;
  const Ended ended = shell(sixty_rounds + spawn_node + "' --spawn-replicas 2");
  EXPECT_ENDED(ended, 0, "reads from replicas");
  EXPECT_ENDED(ended, 0, "--spawn-replicas 2");
}

TEST(Replicas, MustBeReplicas) {
  const RedisServer primary;
  const RedisServer other;
  EXPECT_ENDED(Shell()(sixty_rounds + "--target " + primary.url() + " --replica " + other.url()), 2,
               "replica");
}

TEST(Moves, NeedASpawnedCluster) {
  const Shell shell;
  EXPECT_ENDED(shell(sixty_rounds + spawn_node + "' --faults move"), 2, "--spawn-cluster");
  EXPECT_ENDED(shell(sixty_rounds + spawn_node + "' --spawn-cluster 2"), 2, "--cluster-enabled yes");
  EXPECT_ENDED(shell(sixty_rounds + spawn_node +
                     " --cluster-enabled yes' --spawn-cluster 2 --faults move --skip WATCH"),
               0, "across a move");
}

TEST(Urls, MayNameValkeyOrASentinel) {
  const RedisServer server;
  const Shell shell;
  const std::string address = server.url().substr(std::string_view("redis://").size());
  EXPECT_ENDED(shell(sixty_rounds + "--target valkey://" + address), 0, "Pass");
  EXPECT_ENDED(shell(sixty_rounds + "--target redis+sentinel://" + address), 2, "NAME");
  EXPECT_ENDED(shell(sixty_rounds + "--target redis+sentinel://" + address + "/main"), 2, "main");
}

}  // namespace
}  // namespace redlin::test
