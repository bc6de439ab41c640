#pragma once

#include <map>
#include <set>
#include <string>

#include "db/write_session.h"
#include "write_behind/footprint.h"

namespace freshet::write_behind {

/// The foreign and unique keys by which a write reaches rows that its statement does not name.
class Constraints {
 public:
  /// Throws as the session's calls do.
  static Constraints read(db::WriteSession& session, db::Dialect dialect, Instant deadline);

  Footprint widen(Footprint footprint) const;

 private:
  // Tables are named as in a Footprint.
  std::multimap<std::string, std::string> parents_;
  std::set<std::string> with_second_unique_key_;
};

}  // namespace freshet::write_behind
