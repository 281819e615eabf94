redlin_library(impl redlin_protocol Threads::Threads)
