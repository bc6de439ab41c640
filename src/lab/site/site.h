#pragma once

#include <freshet/sql.h>

#include <functional>
#include <optional>
#include <stop_token>
#include <string>

#include "lab/site/query_interceptor.h"
#include "lab/site/table.h"
#include "lab/site/throwaway.h"
#include "lab/site/undo.h"
#include "redis/client/client.h"

namespace freshet::lab {

struct SiteOptions {
  std::string source_url;
  std::string redis_url;
  Throwaway* throwaway = nullptr;  ///< Null if the servers are a user's, whose settings must stay as they are.
  RowId rows = 1;
  std::size_t connections = 1;  ///< As many as there are threads that read or write.
  std::stop_token stop;
};

/// The lab's share of a database and a Redis: one table and one key prefix, under a name that nobody else has. Both
/// are removed when it is destroyed. Calls throw Error. Thread-safe but for undo().
class Site {
 public:
  /// `left_behind` is set if anything cannot be removed, and so must outlive this.
  Site(SiteOptions options, bool& left_behind);

  const SiteOptions& options() const { return options_; }

  /// Of the table, of the follower, and before the colon of each key.
  const std::string& name() const { return name_; }

  /// The two servers, for people.
  const std::string& description() const { return description_; }

  LabTable& table() { return table_; }
  QueryInterceptor& interceptor() { return interceptor_; }
  redis::Client& redis() { return redis_; }

  /// For loads and positions. `replica_url` may be empty.
  sql::Database database(const std::string& replica_url = {}) const;

  std::string key(RowId row) const;

  /// The delay queue's key.
  std::string queue_key() const;

  /// One command, which must be safe to repeat.
  redis::Reply call(std::initializer_list<std::string_view> command);

  /// What a plain GET finds.
  std::optional<Version> cached(RowId row);

  /// The write that is waiting in the write-behind backlog.
  std::optional<Version> pending(RowId row);

  /// Sends the commands that `add` gives for each of `count` numbers, in pipelines of a bounded size.
  void for_each(std::size_t count, const std::function<void(redis::Pipeline&, std::size_t)>& add);

  /// Removes every row's key and guard, and the delay queue, without a SCAN.
  void clear();

  /// Returns once `condition` holds. `subject` completes "gave up waiting for ...". Also throws Stopped.
  void await(std::string_view subject, const std::function<bool()>& condition) const;

  void throw_if_stopped() const;

  Undo undo(std::string task, std::function<void()> action) {
    return {left_behind_, std::move(task), std::move(action)};
  }

 private:
  SiteOptions options_;
  bool& left_behind_;
  std::string name_;
  QueryInterceptor interceptor_;
  redis::Client redis_;
  LabTable table_;
  sql::Database primary_;
  std::string description_;
  std::optional<Undo> drop_table_;
  std::optional<Undo> remove_keys_;
};

}  // namespace freshet::lab
