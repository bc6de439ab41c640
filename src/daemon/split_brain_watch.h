#pragma once

#include <condition_variable>
#include <mutex>
#include <string>
#include <thread>

#include "db/split_brain.h"

namespace freshet::daemon {

/// Keeps asking the hosts of the database's URL whether they are writable, if it has several. Thread-safe.
class SplitBrainWatch {
 public:
  explicit SplitBrainWatch(const std::string& url);

  /// It refers to this object.
  db::SplitBrain split_brain() const;
  /// Returns once all hosts have been asked, or `stop` is requested.
  void await_first_survey(const std::stop_token& stop) const;

 private:
  void survey(const std::string& url, const std::stop_token& stop);

  mutable std::mutex mutex_;
  mutable std::condition_variable_any surveyed_;
  bool has_surveyed_;
  std::string problem_;
  std::jthread thread_;
};

}  // namespace freshet::daemon
