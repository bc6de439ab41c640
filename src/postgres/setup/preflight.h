#pragma once

#include <string>

#include "db/source.h"
#include "postgres/replication/slot.h"
#include "postgres/schema/inspector.h"

namespace freshet::postgres {

using db::Diagnosis;

/// Changes nothing. `connect` is what `connection` was made from.
Diagnosis diagnose(const ConnectOptions& connect, Connection& connection, Inspector& inspector, Retention retention);

/// A message if the slot is lost or retains more than `alarm` bytes; otherwise empty.
std::string retention_problem(const Slot& slot, const std::string& name, std::uint64_t alarm);

}  // namespace freshet::postgres
