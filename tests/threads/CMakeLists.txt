redlin_test(threads redlin_oracle)
