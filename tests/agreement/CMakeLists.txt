# Optimized, unlike test code, since the test spends its time here.
add_library(redlin_oracle STATIC oracle/brute_force.cpp oracle/random_history.cpp)
target_link_libraries(redlin_oracle PUBLIC redlin_judge)

redlin_test(agreement redlin_oracle)
