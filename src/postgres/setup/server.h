#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "postgres/client/connection.h"

namespace freshet::postgres {

/// The database lacks a setting, a grant or something that `setup` makes. The message has the fix.
class NotReady : public Error {
 public:
  using Error::Error;
};

/// The settings and rights that matter to a follower.
struct ServerFacts {
  std::string role;      ///< Quoted as SQL needs.
  std::string database;  ///< The same.
  std::string wal_level;
  std::string application;
  std::string synchronous_standbys;
  bool superuser = false;
  bool replicates = false;
  bool may_create = false;
  bool may_emit = false;
  bool retention_capped = false;
  std::int64_t free_slots = 0;
  std::int64_t senders = 0;
};

ServerFacts read_server_facts(Connection& connection);

/// A message for each setting or right without which no follower can run.
std::vector<std::string> server_problems(const ServerFacts& facts, bool has_slot);

/// A message if PostgreSQL would take a follower called `application` for a synchronous standby; otherwise empty.
std::string standby_problem(std::string_view synchronous_standbys, std::string_view application);

}  // namespace freshet::postgres
