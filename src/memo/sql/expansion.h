#pragma once

#include <span>

#include "memo/sql/tokens.h"

namespace freshet::memo {

/// PostgreSQL's parser copies the operand of BETWEEN, of IN and of `.*`, so nesting those makes a short query's tree
/// vast. Returns whether a query of `tokens` may come to over `most` of them in that way.
bool may_expand_past(std::span<const Token> tokens, double most);

}  // namespace freshet::memo
