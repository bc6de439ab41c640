#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "base/scoped.h"
#include "base/time.h"
#include "db/host_choice.h"
#include "db/load_meter.h"
#include "mysql/client/flavour.h"
#include "mysql/client/result.h"
#include "mysql/client/url.h"

struct st_mysql;

namespace freshet::mysql {

struct ConnectOptions {
  std::string url;
  std::optional<Instant> deadline;  ///< See Connection::set_deadline().
  std::stop_token stop;             ///< Ends any wait with Stopped.
  bool count_matches = false;       ///< Result::changed counts the rows that an update found but left as they were.
  bool replica = false;             ///< Any of the URL's hosts will do.
  std::optional<std::size_t> host;  ///< Of the URL's hosts, only this one: see db::HostChoice.
};

/// A UTC, UTF-8, autocommit session, over libmariadb. Of several hosts it takes one that is not read-only. Calls throw
/// SqlError, after which it is still usable, or ConnectionError or Stopped, after which it is not. Not thread-safe.
class Connection final : public db::HostChoice {
 public:
  static constexpr Duration kTimeout = std::chrono::seconds(30);

  /// Also throws ConfigError, for a bad URL or a server that is too old.
  explicit Connection(const ConnectOptions& options);

  /// Runs one or more statements, and returns the last one's result. Users' text must be in them only as identifier(),
  /// text_literal() or bytes_literal() spell it.
  Result query(const std::string& sql, Duration timeout = kTimeout);

  /// The same, with a result for each statement.
  std::vector<Result> query_each(const std::string& sql, Duration timeout = kTimeout);

  using EachRow = std::function<void(const db::Values&)>;

  /// Runs one query, and hands over its rows as they come.
  void stream(const std::string& sql, const EachRow& each, Duration silence);

  /// query_each() in steps, for a caller that must not wait. Call receive() before anything else is sent.
  void send(const std::string& sql);
  bool has_answer() const;
  std::vector<Result> receive(Duration timeout = kTimeout);

  /// Sends one of the protocol's commands, whose answer is to be read with read_packet().
  void send_command(std::uint8_t command, std::string_view arguments);

  /// Valid until the next call. Those over 16 MB come whole. `silence` is the longest wait for any byte.
  std::string_view read_packet(Duration silence);

  /// No call waits past `deadline`.
  void set_deadline(Instant deadline) { deadline_ = deadline; }

  /// Whether a transaction is open, or the next statement would open one.
  bool in_transaction() const;

  bool is_read_only() override;
  /// All results are counted by `meter` while the result of this exists.
  [[nodiscard]] Scoped<db::LoadMeter*> count_by(db::LoadMeter& meter);
  /// How many statements of the last query_each() ran before one failed.
  std::size_t statements_done() const { return statements_done_; }
  Flavour flavour() const { return flavour_; }
  unsigned long version() const;  ///< 80402 for 8.4.2.
  unsigned long id() const;
  const std::string& database() const { return url_.database; }
  std::string address() const { return url_.address(); }

  /// The statement that has the server end this session's queries after `limit`.
  std::string limit_queries(Millis limit) const;

 private:
  class Waiting;

  void choose_host(const std::vector<Url>& urls, const ConnectOptions& options);
  void open(const Url& url, const ConnectOptions& options);
  void connect(unsigned long flags);
  void pin_settings();
  void meter_row(const db::Values& row);
  Result read_result(const EachRow& each = nullptr);
  /// Whether the session still runs a statement. It must be called under a Waiting.
  bool answers();
  [[noreturn]] void fail(const Waiting& waiting);
  [[noreturn]] void fail(std::string_view cause) const override;

  Url url_;
  std::stop_token stop_;
  db::LoadMeter* meter_ = nullptr;
  std::size_t statements_done_ = 0;
  Instant deadline_;
  std::unique_ptr<st_mysql, void (*)(st_mysql*)> handle_;
  Flavour flavour_ = Flavour::mysql;
};

}  // namespace freshet::mysql
