find_package(OpenSSL REQUIRED)

redlin_library(protocol fmt::fmt OpenSSL::Crypto)
