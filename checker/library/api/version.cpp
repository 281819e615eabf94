#include "redlin/version.h"

namespace redlin {

std::string_view version() { return REDLIN_VERSION; }

}  // namespace redlin
