#pragma once

#include "explain/inquiry.h"
#include "rules/keys/router.h"

namespace freshet::explain {

/// For a key that `match` has found as it is spelled. `schema` is that of the config's rules, or null.
void explain_key(Inquiry& inquiry, const rules::Router& router, const rules::Match& match, const db::Schema* schema,
                 Explanation& explanation);

/// For a key that is in Redis, as "item:007" may be, and that `meant` spells otherwise.
void explain_misspelled(const rules::Match& meant, Explanation& explanation);

}  // namespace freshet::explain
