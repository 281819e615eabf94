redlin_test(shrink redlin_harness)
