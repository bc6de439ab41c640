#pragma once

#include <functional>
#include <map>
#include <optional>
#include <span>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/scoped.h"
#include "base/time.h"
#include "db/host_choice.h"
#include "db/load_meter.h"
#include "postgres/client/dialer.h"
#include "postgres/client/result.h"

namespace freshet::postgres {

struct ConnectOptions {
  std::string url;
  bool replication = false;
  bool standby = false;             ///< The server need not be a primary.
  std::optional<Instant> deadline;  ///< See Connection::set_deadline(), and Dialer.
  std::stop_token stop;             ///< Ends any wait with Stopped.
  std::optional<std::size_t> host;  ///< Of the URL's hosts, only this one: see db::HostChoice.
};

struct PreparedStatement {
  std::string name;
  std::vector<Oid> parameter_types;
};

struct BoundStatement {
  const PreparedStatement* statement = nullptr;
  db::Values parameters;
};

/// Throws ConfigError, which never repeats the URL, unless libpq can read it.
void check_url(const std::string& url);

/// One session, with the settings that decide how values print pinned, and a deadline on every wait. It never
/// reconnects. Of several hosts it takes the primary that is not read-only. Calls throw SqlError, ConnectionError or
/// Stopped. Not thread-safe.
class Connection final : public db::HostChoice {
 public:
  /// Longer than the statement_timeout that the session has, so that it only ever ends a wait for a dead link.
  static constexpr Duration kTimeout = std::chrono::seconds(30);

  /// Throws ConfigError for a malformed URL, and ConnectionError.
  explicit Connection(const ConnectOptions& options);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  /// One statement, with `parameters` bound to $1, $2 and so on.
  Result query(const std::string& sql, const std::vector<std::string>& parameters = {});

  /// As query(), for one of a few fixed statements: it is planned only once.
  Result query_often(const std::string& sql, const std::vector<std::string>& parameters = {});

  /// Prepares `sql` unless it has been. The result is valid until forget_prepared().
  const PreparedStatement& prepare(const std::string& sql);

  bool has_prepared(const std::string& sql) const { return prepared_.contains(sql); }
  /// Has the server read `sql`, and not run it. Returns the detail of the last notice with the message `title`, if any.
  std::string parse_and_hear(const std::string& sql, const std::vector<Oid>& parameter_types, std::string_view title);

  /// A prepared statement keeps the types that it had, and so can fail after a migration. Returns whether there was
  /// any.
  bool forget_prepared();

  /// Runs the statements in one round trip and one transaction, up to the first that fails.
  std::vector<Result> query_each(std::span<const BoundStatement> statements);

  /// From now on query() and query_often() wait until `deadline`, not for kTimeout, and execute() no longer.
  void set_deadline(Instant deadline) { deadline_ = deadline; }

  /// In place of kTimeout, for all but execute().
  void set_timeout(Duration timeout) { timeout_ = timeout; }

  /// Statements that are one transaction, or a replication command. Returns the last one's rows.
  Result execute(const std::string& sql, Duration timeout = kTimeout);

  bool in_transaction() const;
  /// Whether the server is a standby, or has been made read-only as a whole. Only for a URL with several hosts.
  bool is_read_only() override;
  /// All results are counted by `meter` while the result of this exists.
  [[nodiscard]] Scoped<db::LoadMeter*> count_by(db::LoadMeter& meter);
  /// How many statements of the last query_each() ran before one failed.
  std::size_t statements_done() const { return statements_done_; }
  /// 150004 for 15.4.
  int server_version() const;

  /// "127.0.0.1:5432/shop": safe to print.
  std::string address() const;

  /// Reads what has arrived, waiting until `deadline` for something. Returns whether there was anything.
  bool receive(Instant deadline);

 private:
  friend class Copy;

  pg_conn* handle() const { return connection_.get(); }
  void choose_host(const Dialer& dialer, const ConnectOptions& options);
  bool began_read_only();
  void start_session();
  void pin_settings();
  Instant next_deadline() const { return deadline_.value_or(now() + timeout_); }
  bool wait(short events, Instant deadline);
  void flush(Instant deadline);
  Result finish(Instant deadline);
  Result last_result(Instant deadline);
  void check(const Result& result) const;
  [[noreturn]] void fail(std::string_view cause = {}) const override;

  Handle connection_;
  std::stop_token stop_;
  db::LoadMeter* meter_ = nullptr;
  std::uint64_t metered_ = 0;  ///< Of all the bytes that the socket has received.
  std::size_t statements_done_ = 0;
  std::optional<Instant> deadline_;
  Duration timeout_ = kTimeout;
  bool is_read_only_by_role_ = false;
  std::string awaited_notice_;
  std::string heard_;
  std::map<std::string, PreparedStatement> prepared_;  ///< By their text.
  std::uint64_t ever_prepared_ = 0;
  int socket_ = -1;  ///< A duplicate, since libpq closes its own without notice.
  std::optional<std::stop_callback<std::function<void()>>> on_stop_;
};

}  // namespace freshet::postgres
