#pragma once

#include <deque>
#include <set>
#include <string>
#include <string_view>

#include "derive/query.h"
#include "mysql/analysis/lexer.h"
#include "mysql/analysis/objects.h"
#include "mysql/analysis/syntax_tree.h"
#include "rules/rule.h"

namespace freshet::mysql::analysis {

/// What a statement is read against.
struct Surroundings {
  Syntax syntax;  ///< Of the session that runs it.
  const Naming& naming;
  const rules::Functions& functions;
  Objects& objects;
};

/// Where some SQL stands.
struct Origin {
  std::string schema;     ///< That of the names which have none.
  std::string routine;    ///< The one that it is a part of, or is used by; empty for the statement and its views.
  bool declared = false;  ///< That routine is in `functions`, so the user answers for what cannot be seen in it.
};

/// Gathers an Analysis, with all that a statement reads by way of something that is not followed row by row. Each table
/// that is found so counts whole.
class Findings {
 public:
  explicit Findings(const Surroundings& surroundings) : surroundings_(surroundings) {}

  const Surroundings& surroundings() const { return surroundings_; }
  derive::Analysis& analysis() { return analysis_; }
  derive::SourceId next_id() { return ++last_id_; }

  /// Throws Unclear once it has been asked for too many.
  const Object& find(const ObjectName& name);
  ObjectName relation_name(const Path& path, std::string_view schema) const;

  enum class Callee : std::uint8_t { built_in, stored, may_aggregate };

  /// `word` is the name in lower case, if that can be a built-in's.
  Callee note_call(const Path& path, std::string_view word, bool has_arguments, const Origin& origin);
  void note_procedure(const Path& path, const Origin& origin);
  void note_relation(const Path& path, const Origin& origin);
  void note_variable(const std::string& name, const Origin& origin);
  void note_clock(std::string_view what);

  /// MariaDB lets a virtual column call whatever it likes.
  void note_formulas(const Object& table);

  /// Has the rows of each table count as other rows when its partitions change.
  void note_partitions() { names_partitions_ = true; }

  /// `what` is a clause without its subject, such as "writes to a table".
  void refuse(const Origin& origin, std::string_view what, std::string_view fix);

  /// Looks into the views and routines that have been noted. `statement` comes first among the selects.
  derive::Analysis finish(derive::SelectPtr statement) &&;

 private:
  struct Pending {
    ObjectName name;
    const Object* object = nullptr;
    Origin origin;
  };

  void note_routine(const ObjectName& name, const Object& routine, const Origin& origin);
  bool note_declared(std::string_view schema, std::string_view name);
  void refuse_call(const Origin& origin, std::string_view name, std::string_view why);
  void count_whole(const Object& table);
  void count_whole(const std::shared_ptr<const derive::Table>& table);
  void look_into(const Pending& pending);

  const Surroundings& surroundings_;
  derive::Analysis analysis_;
  derive::SourceId last_id_ = 0;
  std::set<ObjectName> asked_;
  std::set<std::pair<ObjectName, bool>> noted_;
  std::set<const Object*> whole_;
  std::set<const Object*> with_formulas_;
  std::set<const void*> declarations_;
  std::deque<Pending> pending_;
  bool names_partitions_ = false;
};

}  // namespace freshet::mysql::analysis
