redlin_library(model redlin_protocol fmt::fmt)
