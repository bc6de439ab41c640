#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <utility>

#include "db/wrapped_write_session.h"
#include "lab/site/query_interceptor.h"

namespace freshet::lab {

// The gateway's own ways to the database, with the QueryInterceptor in them. It must outlive them.

class InterceptedLoads final : public db::LoadServers {
 public:
  InterceptedLoads(std::unique_ptr<db::LoadServers> servers, QueryInterceptor& interceptor)
      : servers_(std::move(servers)), interceptor_(interceptor) {}

  model::Position barrier() override {
    interceptor_.count_queries();
    return servers_->barrier();
  }

  db::Loaded load(const db::LoadQuery& query) override {
    db::Loaded loaded = servers_->load(query);
    for (const db::LoadedRows& rows : loaded.runs) {
      if (!rows.empty()) interceptor_.loaded(version_in(rows.front().at(0).value_or("")));
    }
    return loaded;
  }

 private:
  std::unique_ptr<db::LoadServers> servers_;
  QueryInterceptor& interceptor_;
};

class InterceptedWrites final : public db::WrappedWriteSession {
 public:
  /// Is told of a write while its transaction has the row locked, and so of a row's writes in commit order.
  using Locked = std::function<void(const db::Write&)>;

  /// Without `locked` it is the flusher's session, which is only counted: its commits are no writer's.
  InterceptedWrites(std::unique_ptr<db::WriteSession> session, QueryInterceptor& interceptor, Locked locked)
      : WrappedWriteSession(std::move(session)), interceptor_(interceptor), locked_(std::move(locked)) {}

  std::vector<db::Written> begin(std::span<const db::Write> writes, Instant deadline) override {
    if (locked_) interceptor_.around_commit();
    interceptor_.count_queries(writes.size());
    std::vector<db::Written> written = WrappedWriteSession::begin(writes, deadline);
    if (locked_) std::ranges::for_each(writes, locked_);
    return written;
  }

  std::vector<db::Written> run(std::span<const db::Write> writes) override {
    interceptor_.count_queries(writes.size());
    return WrappedWriteSession::run(writes);
  }

  void commit() override {
    WrappedWriteSession::commit();
    if (locked_) interceptor_.around_commit();
  }

 private:
  QueryInterceptor& interceptor_;
  Locked locked_;
};

}  // namespace freshet::lab
