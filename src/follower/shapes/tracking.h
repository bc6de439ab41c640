#pragma once

#include "db/schema.h"
#include "model/shape.h"
#include "rules/rule.h"

namespace freshet::follower {

/// How the shape `rules[rule]` is followed in `schema`, or why it is not. Its stamps stay good if it is followed just
/// as `earlier` was, which may be null.
model::KnownShape track_shape(const rules::Rules& rules, std::size_t rule, const db::Schema& schema,
                              const model::KnownShape* earlier);

std::string new_incarnation();

}  // namespace freshet::follower
