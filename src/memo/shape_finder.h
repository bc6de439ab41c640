#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/lossy_set.h"
#include "memo/sql/statement.h"
#include "model/evidence.h"
#include "model/store/requests.h"

namespace freshet::memo {

/// Finds the stamps of a query among the shapes that the leader tracks, and tells the leader which shapes are wanted.
/// Thread-safe.
class ShapeFinder {
 public:
  ShapeFinder(model::Requests& requests, const Clock& clock) : requests_(requests), clock_(clock) {}

  struct Found {
    std::vector<std::string> stamps;
    std::optional<model::Shape> unknown;  ///< In place of those: the leader has yet to look at it.
  };

  /// Throws Untracked.
  Found find(const Statement& statement, const std::vector<std::string>& path, const model::ParsedShapes& known);

  /// Asks the leader to track `shape`. Throws Untracked, which says that it has or why not; or Error.
  [[noreturn]] void ask_for(const model::Shape& shape, db::Dialect dialect, const model::ParsedShapes& known);

  /// Notes that the shape of `stamp` is in use.
  void keep(std::string_view stamp, const model::ParsedShapes& known);

  /// Now and then, tells the leader of those.
  void report_use();

 private:
  /// The values of each anchor, folded. Nothing for one whose values may equal some that fold otherwise.
  std::optional<std::vector<std::string>> fold_all(const Argument& argument, const model::Anchor& anchor);
  bool has_form(const std::string& value, const std::string& form);

  model::Requests& requests_;
  const Clock& clock_;
  LossySet<4096> turned_away_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const re2::RE2>> forms_;
  std::map<std::string, Instant> asked_;  ///< By id.
  std::set<std::string> used_;
  Instant next_report_{};
};

}  // namespace freshet::memo
