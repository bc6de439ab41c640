#pragma once

#include <future>
#include <string>

#include "support/deployment.h"

namespace freshet::support {

/// A commit that is in the log but that no other session can see, since it waits for a standby that does not exist.
/// The server must have been started with kHoldingSettings.
class HeldCommit {
 public:
  static inline const Keys kHoldingSettings{"synchronous_standby_names=absent", "synchronous_commit=local"};

  HeldCommit(Deployment& deployment, const std::string& statements)
      : deployment_(deployment),
        writer_(deployment.connect()),
        pid_(writer_->query("select pg_backend_pid()").text(0, 0)) {
    done_ = std::async(std::launch::async, [this, statements] {
      writer_->execute("set synchronous_commit = on;" + statements, 2 * kPatience);
    });
    const std::string waiting = "select from pg_stat_activity where wait_event = 'SyncRep' and pid = " + pid_;
    if (!eventually([&] { return deployment_.admin(waiting).rows() == 1; })) throw Error("the commit was not held");
  }
  HeldCommit(const HeldCommit&) = delete;
  HeldCommit& operator=(const HeldCommit&) = delete;

  void release() {
    deployment_.admin("select pg_cancel_backend(" + pid_ + ")");
    done_.get();
  }

 private:
  Deployment& deployment_;
  std::unique_ptr<postgres::Connection> writer_;
  std::string pid_;
  std::future<void> done_;
};

}  // namespace freshet::support
