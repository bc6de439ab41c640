#pragma once

#include "mysql/analysis/findings.h"

// For SQL that is not parsed. These note each name that stands where a table or a function can, so they may find too
// much. They throw Unclear.

namespace freshet::mysql::analysis {

void scan(const Tokens& tokens, const Syntax& syntax, const Origin& origin, Findings& findings);

/// Of the statement that makes a view or a routine.
void scan_definition(const Tokens& tokens, const Syntax& syntax, const Origin& origin, Findings& findings);

}  // namespace freshet::mysql::analysis
