#pragma once

#include <map>
#include <set>
#include <string>

#include "db/write_session.h"

namespace freshet::write_behind {

/// Which tables refer to which, by their names as a Footprint has them.
class ForeignKeys {
 public:
  /// Throws as the session's calls do.
  static ForeignKeys read(db::WriteSession& session, db::Dialect dialect, Instant deadline);

  /// See Footprint::parents.
  std::set<std::string> parents_of(const std::set<std::string>& tables) const;

 private:
  std::multimap<std::string, std::string> parents_;
};

}  // namespace freshet::write_behind
