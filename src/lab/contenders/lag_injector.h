#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <stop_token>

#include "db/database.h"
#include "lab/site/query_interceptor.h"

namespace freshet::lab {

/// Stands between the log and its one reader, so that the reader lags exactly when a race wants it to. Thread-safe.
class LagInjector {
 public:
  /// `database`, with this in its log, and with its queries counted. `stop` ends a wait here with Stopped.
  /// This and `interceptor` must outlive the result.
  std::unique_ptr<db::Database> fit(std::unique_ptr<db::Database> database, QueryInterceptor& interceptor,
                                    std::stop_token stop);

  void set_shut(bool shut);

  /// Whether the reader is asking for more of the log. If so and this is shut, it does nothing else.
  bool is_asked() const;

  /// The reader has come back for more after all commits before this.
  model::Offset handled() const;

 private:
  class Log;
  class Fitted;

  model::Batch take(db::ChangeLog& log, Instant deadline, const std::stop_token& stop);

  mutable std::mutex mutex_;
  std::condition_variable_any opened_;
  bool shut_ = false;
  bool asked_ = false;
  model::Offset passed_ = 0;
  model::Offset handled_ = 0;
};

}  // namespace freshet::lab
