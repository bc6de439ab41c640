#pragma once

#include <optional>
#include <string>
#include <vector>

#include "memo/sql/tokens.h"

namespace freshet::memo {

/// The application's session of the database, as FRESHET.MEMO's SESSION gives it: a JSON object. Whatever that leaves
/// out is as in Freshet's own.
class Session {
 public:
  Session() = default;
  explicit Session(std::string_view text);

  /// Sessions share values only if they have the same.
  const std::string& identity() const { return identity_; }

  const std::vector<std::string>& path() const { return path_; }

  /// Why the leader, whose session is `own`, cannot follow this one's queries; empty if it can.
  std::string problem(const Session& own, db::Dialect dialect) const;

  /// Of Freshet's own, and so of any that has no problem().
  Syntax syntax(db::Dialect dialect) const;

 private:
  std::string identity_;
  std::optional<std::string> server_;
  std::optional<std::string> database_;
  std::optional<std::string> syntax_;
  std::vector<std::string> path_;
  bool has_role_ = false;
  bool is_legible_ = true;
};

}  // namespace freshet::memo
