#pragma once

#include <vector>

#include "derive/join_graph.h"
#include "derive/reads.h"

namespace freshet::derive {

/// The paths by which a statement's tables lead to its keys: together they find every key whose result a commit
/// changes. They take no account of indexes or of spellings, and refer to `analysis`.
std::vector<Path> find_paths(const Analysis& analysis, const Reads& reads, const std::vector<KeyParameter>& parameters);

}  // namespace freshet::derive
