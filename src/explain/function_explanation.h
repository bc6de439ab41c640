#pragma once

#include "explain/inquiry.h"

namespace freshet::explain {

/// Returns false, having done nothing, unless the explanation's key is a cached function, the name of one of its
/// values, or the Redis key of one. Throws Error.
bool explain_function(Inquiry& inquiry, Explanation& explanation);

}  // namespace freshet::explain
