#pragma once

#include <string>
#include <vector>

#include "db/write_session.h"

namespace freshet::write_behind {

/// The table that has a FlushMark for each generation. Its comment gives its format. Calls throw as the session's do.
class FlushTable {
 public:
  /// `name` is the follower's.
  FlushTable(const std::string& name, db::Dialect dialect);

  const std::string& name() const { return name_; }
  db::Dialect dialect() const { return dialect_; }

  /// What create() does, with the grants for the session's account, for an administrator to run.
  std::string script(db::WriteSession& session) const;

  /// Throws Error if there is a table of that name which is not this release's.
  bool exists(db::WriteSession& session) const;
  void create(db::WriteSession& session) const;
  void drop(db::WriteSession& session) const;

  /// Throws unless the session may use it. Changes nothing.
  void check_grants(db::WriteSession& session) const;

  model::FlushMark read(db::WriteSession& session, const std::string& generation, Instant deadline) const;

  /// Begins a transaction that moves the mark. Returns false, with none open, if the mark is no longer `from`.
  bool begin_move(db::WriteSession& session, const model::FlushMark& from, const model::FlushMark& to,
                  Instant deadline) const;

 private:
  std::vector<std::string> definition() const;
  db::LoadedRows run(db::WriteSession& session, const std::vector<std::string>& statements) const;

  std::string name_;
  db::Dialect dialect_;
  db::SqlTemplate select_;
  db::SqlTemplate insert_;
  db::SqlTemplate update_;
};

}  // namespace freshet::write_behind
