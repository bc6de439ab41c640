#include "postgres/client/connection.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <libpq-fe.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "postgres/client/pooler.h"
#include "postgres/client/session.sql.h"

namespace freshet::postgres {
namespace {

std::string error_field(const Result& result, int field) {
  const char* text = PQresultErrorField(result.get(), field);
  return text == nullptr ? "" : text;
}

SqlError::During activity_of(const Result& error) {
  using enum SqlError::During;
  if (error_field(error, PG_DIAG_SOURCE_FUNCTION) == "ExecWithCheckOptions") return checking_a_row;
  if (error_field(error, PG_DIAG_SOURCE_FUNCTION) == "exec_stmt_raise") return raising;
  // A server that speaks another language says this otherwise, and its error then counts as any other.
  return error_field(error, PG_DIAG_CONTEXT).starts_with("unnamed portal parameter $") ? reading_a_parameter : other;
}

/// libpq keeps a whole row, or a whole result, before it says how large that is. Zero for a Unix socket.
std::uint64_t bytes_read(int socket) {
  // The kernel's tcp_info, up to tcpi_bytes_received. glibc's stops short of that, and the two headers clash.
  std::array<std::uint64_t, 17> info{};
  socklen_t size = sizeof(info);
  getsockopt(socket, IPPROTO_TCP, TCP_INFO, info.data(), &size);
  int unread = 0;
  ioctl(socket, FIONREAD, &unread);
  return info.back() - std::min<std::uint64_t>(info.back(), static_cast<std::uint64_t>(unread));
}

std::vector<const char*> pointers_to(const std::vector<std::string>& parameters) {
  std::vector<const char*> values;
  values.reserve(parameters.size());
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  return values;
}

}  // namespace

void check_url(const std::string& url) {
  const Dialer dialer(url, false, false);
}

Connection::Connection(const ConnectOptions& options)
    : connection_(nullptr, PQfinish), stop_(options.stop), deadline_(options.deadline) {
  const Dialer dialer(options.url, options.replication, options.standby);
  if (dialer.hosts() > 1) {
    choose_host(dialer, options);
  } else {
    connection_ = dialer.dial(deadline_);
    refuse_a_pooler(*this, PQbackendPID(handle()), options.url);
    start_session();
  }
  socket_ = fcntl(PQsocket(connection_.get()), F_DUPFD_CLOEXEC, 0);
  on_stop_.emplace(stop_, [socket = socket_] { shutdown(socket, SHUT_RD); });
}

void Connection::choose_host(const Dialer& dialer, const ConnectOptions& options) {
  const auto attempt = [&](std::size_t host, Instant deadline) {
    deadline_ = deadline;
    connection_ = dialer.dial(host, deadline, stop_);
    if (began_read_only() && !options.standby)
      throw ConnectionError(fmt::format("PostgreSQL at {} is read-only", address()));
    refuse_a_pooler(*this, PQbackendPID(handle()), options.url);
    start_session();
  };
  const HostList hosts(fmt::format("{} {}", options.standby, options.url), dialer.hosts());
  const Instant deadline = options.deadline.value_or(Instant::max());
  const Duration patience = dialer.patience().value_or(HostList::kPatience);
  chose(hosts, hosts.connect(options.host, deadline, patience, attempt), options.standby);
  deadline_ = options.deadline;
}

bool Connection::began_read_only() {
  const char* read_only = PQparameterStatus(connection_.get(), "default_transaction_read_only");
  is_read_only_by_role_ = false;
  if (read_only == nullptr || std::string_view(read_only) == "off") return false;
  // What is set for a role or a database is the same on every host, and so does not tell them apart.
  const Result of_server = execute(
      "select from pg_settings where name = 'default_transaction_read_only'"
      " and source in ('configuration file', 'command line')");
  is_read_only_by_role_ = of_server.rows() == 0;
  return !is_read_only_by_role_;
}

void Connection::start_session() {
  const auto hear = [](void* argument, const PGresult* notice) {
    auto& self = *static_cast<Connection*>(argument);
    const char* message = PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY);
    const char* detail = PQresultErrorField(notice, PG_DIAG_MESSAGE_DETAIL);
    if (message != nullptr && detail != nullptr && self.awaited_notice_ == message) {
      self.heard_ = detail;
    } else {
      log::debug("PostgreSQL: {}", trim(PQresultErrorMessage(notice)));
    }
  };
  PQsetNoticeReceiver(connection_.get(), hear, this);
  if (PQsetnonblocking(connection_.get(), 1) != 0) fail();
  pin_settings();
}

bool Connection::is_read_only() {
  // The session's own setting hides the server's, which a null brings back for this one statement.
  const Result state =
      query_often("select pg_is_in_recovery(), set_config('default_transaction_read_only', null, true)::boolean");
  return state.flag(0, 0) || (state.flag(0, 1) && !is_read_only_by_role_);
}

Connection::~Connection() {
  on_stop_.reset();
  if (socket_ >= 0) close(socket_);
}

void Connection::pin_settings() {
  // Such a database holds bytes of any encoding, and checking them as UTF-8 would stop the log.
  const char* encoding = PQparameterStatus(connection_.get(), "server_encoding");
  const bool raw = encoding != nullptr && std::string_view(encoding) == "SQL_ASCII";
  if (server_version() < 150000) {
    throw ConfigError(
        fmt::format("PostgreSQL at {} is version {}. Freshet needs 15 or later.", address(), server_version() / 10000));
  }
  // A role's limit is for the application. It would end the log at each try of a commit that takes longer to decode.
  execute(fmt::format("{}set client_encoding = {};{}", server_version() >= 170000 ? "set transaction_timeout = 0;" : "",
                      raw ? "SQL_ASCII" : "UTF8", embedded::session_sql));
}

Scoped<db::LoadMeter*> Connection::count_by(db::LoadMeter& meter) {
  metered_ = bytes_read(socket_);
  return {meter_, &meter};
}

bool Connection::in_transaction() const {
  return PQtransactionStatus(connection_.get()) != PQTRANS_IDLE;
}

int Connection::server_version() const {
  return PQserverVersion(connection_.get());
}

std::string Connection::address() const {
  return one_line(
      fmt::format("{}:{}/{}", PQhost(connection_.get()), PQport(connection_.get()), PQdb(connection_.get())));
}

Result Connection::query(const std::string& sql, const std::vector<std::string>& parameters) {
  const std::vector<const char*> values = pointers_to(parameters);
  if (PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()), nullptr, values.data(),
                        nullptr, nullptr, 0) == 0) {
    fail();
  }
  return finish(next_deadline());
}

Result Connection::query_often(const std::string& sql, const std::vector<std::string>& parameters) {
  const std::vector<const char*> values = pointers_to(parameters);
  if (PQsendQueryPrepared(connection_.get(), prepare(sql).name.c_str(), static_cast<int>(values.size()), values.data(),
                          nullptr, nullptr, 0) == 0) {
    fail();
  }
  return finish(next_deadline());
}

const PreparedStatement& Connection::prepare(const std::string& sql) {
  if (const auto known = prepared_.find(sql); known != prepared_.end()) return known->second;
  const Instant deadline = next_deadline();
  PreparedStatement statement{fmt::format("freshet_{}", ever_prepared_++)};
  if (PQsendPrepare(connection_.get(), statement.name.c_str(), sql.c_str(), 0, nullptr) == 0) fail();
  finish(deadline);
  if (PQsendDescribePrepared(connection_.get(), statement.name.c_str()) == 0) fail();
  const Result description = finish(deadline);
  for (int index = 0; index < PQnparams(description.get()); ++index) {
    statement.parameter_types.push_back(PQparamtype(description.get(), index));
  }
  return prepared_.emplace(sql, std::move(statement)).first->second;
}

std::string Connection::parse_and_hear(const std::string& sql, const std::vector<Oid>& parameter_types,
                                       std::string_view title) {
  awaited_notice_ = title;
  heard_.clear();
  if (PQsendPrepare(connection_.get(), "", sql.c_str(), static_cast<int>(parameter_types.size()),
                    parameter_types.data()) == 0) {
    fail();
  }
  finish(next_deadline());
  return std::exchange(heard_, {});
}

bool Connection::forget_prepared() {
  if (prepared_.empty()) return false;
  prepared_.clear();
  execute("deallocate all");
  return true;
}

std::vector<Result> Connection::query_each(std::span<const BoundStatement> statements) {
  const Instant deadline = next_deadline();
  if (PQenterPipelineMode(connection_.get()) == 0) fail();
  for (const auto& [statement, parameters] : statements) {
    std::vector<const char*> values;
    for (const std::optional<std::string>& value : parameters) values.push_back(value ? value->c_str() : nullptr);
    if (PQsendQueryPrepared(connection_.get(), statement->name.c_str(), static_cast<int>(values.size()), values.data(),
                            nullptr, nullptr, 0) == 0) {
      fail();
    }
  }
  if (PQpipelineSync(connection_.get()) == 0) fail();
  flush(deadline);
  std::vector<Result> results;
  // The implicit commit can fail too, which makes one result more.
  while (results.empty() || PQresultStatus(results.back().get()) != PGRES_PIPELINE_SYNC) {
    results.push_back(last_result(deadline));
    if (PQstatus(connection_.get()) != CONNECTION_OK || results.size() > statements.size() + 2) fail();
  }
  results.pop_back();
  if (PQexitPipelineMode(connection_.get()) == 0) fail();
  for (statements_done_ = 0; statements_done_ < results.size(); ++statements_done_) check(results[statements_done_]);
  return results;
}

Result Connection::execute(const std::string& sql, Duration timeout) {
  if (PQsendQuery(connection_.get(), sql.c_str()) == 0) fail();
  return finish(std::min(now() + timeout, deadline_.value_or(Instant::max())));
}

Result Connection::finish(Instant deadline) {
  flush(deadline);
  Result last = last_result(deadline);
  check(last);
  return last;
}

Result Connection::last_result(Instant deadline) {
  Result last;
  while (PQresultStatus(last.get()) != PGRES_COPY_BOTH && PQresultStatus(last.get()) != PGRES_PIPELINE_SYNC) {
    while (PQisBusy(connection_.get()) != 0) {
      if (receive(deadline)) continue;
      doubt_host();
      fail("it did not answer in time");
    }
    Result next(PQgetResult(connection_.get()));
    if (next.get() == nullptr) break;
    last = std::move(next);
    if (meter_ != nullptr) meter_->end_run(PQresultMemorySize(last.get()));
    const ExecStatusType status = PQresultStatus(last.get());
    // libpq would report either of these for ever.
    if (status == PGRES_COPY_OUT || status == PGRES_COPY_IN) fail("COPY cannot be used here. Write it as a SELECT.");
  }
  return last;
}

void Connection::check(const Result& result) const {
  if (PQresultStatus(result.get()) != PGRES_FATAL_ERROR) return;
  const std::string message = one_line(error_field(result, PG_DIAG_MESSAGE_PRIMARY));
  if (error_field(result, PG_DIAG_SEVERITY_NONLOCALIZED) != "ERROR") fail(message);
  throw SqlError(message, error_field(result, PG_DIAG_SQLSTATE), activity_of(result),
                 !error_field(result, PG_DIAG_STATEMENT_POSITION).empty());
}

bool Connection::wait(short events, Instant deadline) {
  pollfd wanted{.fd = PQsocket(connection_.get()), .events = events};
  if (wanted.fd < 0 || stop_.stop_requested()) fail();
  int ready = 0;
  do {
    ready = poll(&wanted, 1, millis_until(deadline));
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

bool Connection::receive(Instant deadline) {
  if (!wait(POLLIN, deadline)) return false;
  if (PQconsumeInput(connection_.get()) == 0) fail();
  if (meter_ != nullptr) {
    const std::uint64_t before = std::exchange(metered_, std::max(metered_, bytes_read(socket_)));
    meter_->add_buffered(metered_ - before);
  }
  return true;
}

void Connection::flush(Instant deadline) {
  for (int left = PQflush(connection_.get()); left != 0; left = PQflush(connection_.get())) {
    if (left < 0) fail();
    if (!wait(POLLIN | POLLOUT, deadline)) fail("it does not take what is sent");
    if (PQconsumeInput(connection_.get()) == 0) fail();
  }
}

void Connection::fail(std::string_view cause) const {
  if (stop_.stop_requested()) throw Stopped();
  throw ConnectionError(fmt::format("lost PostgreSQL at {}: {}", address(),
                                    cause.empty() ? libpq_message(connection_.get()) : std::string(cause)));
}

}  // namespace freshet::postgres
