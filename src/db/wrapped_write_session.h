#pragma once

#include <memory>
#include <utility>

#include "db/write_session.h"

namespace freshet::db {

/// Hands each call to another session, for a class that adds to some of them.
class WrappedWriteSession : public WriteSession {
 public:
  explicit WrappedWriteSession(std::unique_ptr<WriteSession> session) : session_(std::move(session)) {}

  std::vector<Written> begin(std::span<const Write> writes, Instant deadline) override {
    return session_->begin(writes, deadline);
  }
  std::vector<Written> run(std::span<const Write> writes) override { return session_->run(writes); }
  void commit() override { session_->commit(); }
  void rollback() override { session_->rollback(); }
  Failure failure() const override { return session_->failure(); }
  void hurry(bool hurried) override { session_->hurry(hurried); }
  void check(const SqlTemplate& sql, Instant deadline) override { session_->check(sql, deadline); }

 private:
  std::unique_ptr<WriteSession> session_;
};

}  // namespace freshet::db
