redlin_library(model redlin_lua fmt::fmt)
