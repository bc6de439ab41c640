#pragma once

#include <span>

#include "db/write_session.h"
#include "model/store/backlog.h"
#include "rules/keys/router.h"

namespace freshet::rules {

/// The value that a load's rows make in the rule's format; nothing for no row, or for no value but NULL. Throws
/// ConfigError if they do not fit the format.
model::Value value_of_rows(const Rule& rule, const std::vector<db::LoadedColumn>& columns, const db::LoadedRows& rows);

enum class WriteStage {
  offered,
  acknowledged,  ///< Perhaps under another `write`. To refuse it for a field too many would lose all of it.
};

/// The statement for a write to one of the route's keys, which refers to its rule. Throws Refused if the rule has no
/// such statement, the key has an ambiguity, or the value has a field that the statement would lose or lacks one that
/// it needs. Only omitted_fields() may be lacking, and are NULL.
db::Write statement_for(const Route& route, const model::KeyWrite& write, WriteStage stage = WriteStage::offered);

/// The parameters of `write` that a hash with the fields `given` leaves out, as a loaded hash does its NULL columns.
/// Whoever accepts the write must see that they are NULL already. None unless the rule has hashes and a `load`.
std::vector<std::string> omitted_fields(const Rule& rule, std::span<const std::string_view> given);

}  // namespace freshet::rules
