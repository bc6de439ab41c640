#pragma once

#include <map>
#include <set>

#include "derive/query.h"

namespace freshet::derive {

/// The columns that a statement reads of each of its sources, wherever they appear.
class Reads {
 public:
  /// `analysis` must outlive this.
  explicit Reads(const Analysis& analysis);

  /// Of the tables that it reads at all.
  const std::map<SourceId, const Table*>& tables() const { return tables_; }

  /// Of one of those, or of a subquery.
  const std::set<std::size_t>& columns(SourceId source) const { return columns_.at(source); }

 private:
  void declare(const Source& source);
  void visit(const Source& source);
  void visit(const Select& select);
  void visit(const ExprPtr& expr);
  void read(SourceId id, std::size_t column);

  std::map<SourceId, const Source*> sources_;
  std::map<SourceId, const Table*> tables_;
  std::map<SourceId, std::set<std::size_t>> columns_;
  std::set<const Expr*> visited_;
};

}  // namespace freshet::derive
