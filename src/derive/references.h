#pragma once

#include <functional>

#include "derive/facts.h"
#include "derive/reads.h"

namespace freshet::derive {

/// Is told of one use of a table. A row that comes to it or leaves it can change the statement's result only if the
/// facts are true of that row and of some others, just before the change or just after.
using EachReference = std::function<void(SourceId reference, const Facts& facts)>;

void for_each_reference(const Analysis& analysis, const Reads& reads, Budget& budget, const EachReference& each);

}  // namespace freshet::derive
