redlin_library(protocol fmt::fmt)
