#include "mysql/client/connection.h"

#include <errmsg.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <mysql.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <new>
#include <utility>

#include "base/text.h"
#include "mysql/client/error_packet.h"
#include "mysql/client/field_type.h"
#include "mysql/replication/binlog/event.h"

// libmariadb exports this for its tracing plugins, and its headers leave it out.
extern "C" my_bool ma_pvio_register_callback(my_bool add, void (*callback)(int, MYSQL*, const unsigned char*, size_t));

namespace freshet::mysql {
namespace {

using namespace std::chrono_literals;

thread_local const st_mysql* connecting = nullptr;

/// If the server turns out to have no TLS, libmariadb goes on without it, but still takes the link for a secure one:
/// its caching_sha2_password would send the password in the clear. This runs after each of its reads and writes.
void notice_missing_tls(int /*direction*/, st_mysql* handle, const unsigned char* /*bytes*/, std::size_t /*size*/) {
  if (handle != connecting || handle->server_capabilities == 0) return;
  if ((handle->server_capabilities & CLIENT_SSL) == 0) handle->options.use_ssl = 0;
}

st_mysql* new_handle() {
  static const bool ready =
      mysql_library_init(0, nullptr, nullptr) == 0 && ma_pvio_register_callback(1, notice_missing_tls) == 0;
  st_mysql* handle = ready ? mysql_init(nullptr) : nullptr;
  if (handle == nullptr) throw std::bad_alloc();
  return handle;
}

/// The packet that libmariadb read last, if that is an error. It ends each packet with a NUL.
std::optional<ErrorPacket> last_error_packet(const st_mysql& handle) {
  constexpr std::size_t kBeforeText = 3;
  const char* packet = reinterpret_cast<const char*>(handle.net.read_pos);
  if (handle.net.pvio == nullptr || packet == nullptr || packet[0] != '\xff') return std::nullopt;
  return ErrorPacket::parse({packet, kBeforeText + strnlen(packet + kBeforeText, MYSQL_ERRMSG_SIZE)});
}

}  // namespace

/// Bounds the waits of libmariadb's calls on this thread, for as long as it exists. Its own timeouts count whole
/// seconds, and its asynchronous calls switch stacks.
class Connection::Waiting {
 public:
  Waiting(const Connection& connection, Duration timeout, bool renews = false)
      : stop_(connection.stop_), last_(connection.deadline_), timeout_(timeout), renews_(renews) {
    current = this;
  }
  Waiting(const Waiting&) = delete;
  Waiting& operator=(const Waiting&) = delete;
  ~Waiting() { current = nullptr; }

  bool expired() const { return expired_; }
  const std::optional<ErrorPacket>& swallowed() const { return swallowed_; }

  /// libmariadb takes the code 65535 for MariaDB's report of progress, and waits for more. From MySQL it is a SIGNAL,
  /// and no more will come.
  static void notice_progress(const st_mysql* handle, unsigned /*stage*/, unsigned /*stages*/, double /*done*/,
                              const char* /*text*/, unsigned /*size*/) {
    if (current != nullptr) current->swallowed_ = last_error_packet(*handle);
  }

  /// Positive once the socket is ready.
  static int wait(my_socket socket, my_bool reading, int /*timeout*/) {
    return current == nullptr ? 0 : current->wait_for(socket, reading != 0 ? POLLIN : POLLOUT);
  }

 private:
  int wait_for(int socket, short events) {
    if (!deadline_ || renews_) deadline_ = std::min(last_, now() + timeout_);
    pollfd wanted{.fd = socket, .events = events};
    while (!stop_.stop_requested() && !expired_ && !swallowed_) {
      const int ready = poll(&wanted, 1, millis_until(std::min(*deadline_, now() + 50ms)));
      if (ready > 0) return ready;
      expired_ = now() >= *deadline_;
    }
    errno = ETIMEDOUT;
    return 0;
  }

  static inline thread_local Waiting* current = nullptr;

  const std::stop_token& stop_;
  Instant last_;
  Duration timeout_;
  bool renews_;
  std::optional<Instant> deadline_;
  bool expired_ = false;
  std::optional<ErrorPacket> swallowed_;
};

Connection::Connection(const ConnectOptions& options)
    : stop_(options.stop), deadline_(options.deadline.value_or(Instant::max())), handle_(nullptr, mysql_close) {
  const std::vector<Url> urls = Url::parse(options.url);
  if (urls.size() > 1) {
    choose_host(urls, options);
  } else {
    open(urls.front(), options);
  }
}

void Connection::choose_host(const std::vector<Url>& urls, const ConnectOptions& options) {
  const auto attempt = [&](std::size_t host, Instant deadline) {
    deadline_ = deadline;
    open(urls.at(host), options);
    if (options.replica || !is_read_only()) return;
    throw ConnectionError(fmt::format("{} at {} is read-only", name_of(flavour_), address()));
  };
  const HostList hosts(fmt::format("{} {}", options.replica, options.url), urls.size());
  const Instant deadline = deadline_;
  chose(hosts, hosts.connect(options.host, deadline, HostList::kPatience, attempt), options.replica);
  deadline_ = deadline;
}

void Connection::open(const Url& url, const ConnectOptions& options) {
  url_ = url;
  handle_.reset(new_handle());
  connect(CLIENT_MULTI_STATEMENTS | (options.count_matches ? CLIENT_FOUND_ROWS : 0));
  flavour_ = flavour_of(mysql_get_server_info(handle_.get()));
  // Earlier ones cannot log the names of columns, or show an XA commit later than they say.
  if (version() < (flavour_ == Flavour::mysql ? 8'00'30U : 10'05'00U)) {
    throw ConfigError(fmt::format("the server at {} is version {}. Freshet needs MySQL 8.0.30, MariaDB 10.5 or later.",
                                  address(), one_line(mysql_get_server_info(handle_.get()))));
  }
  if (flavour_ == Flavour::mysql) mysql_optionsv(handle_.get(), MYSQL_PROGRESS_CALLBACK, &Waiting::notice_progress);
  pin_settings();
}

void Connection::connect(unsigned long flags) {
  constexpr Duration kConnectTimeout = 5s;
  st_mysql* handle = handle_.get();
  const auto set = [handle](mysql_option option, auto value) { mysql_options(handle, option, &value); };
  const auto text = [](const std::string& value) { return value.empty() ? nullptr : value.c_str(); };
  mysql_optionsv(handle, MARIADB_OPT_IO_WAIT, &Waiting::wait);
  mysql_options(handle, MYSQL_SET_CHARSET_NAME, "utf8mb4");
  mysql_options4(handle, MYSQL_OPT_CONNECT_ATTR_ADD, "program_name", "freshet");
  set(MYSQL_OPT_PROTOCOL, url_.socket.empty() ? MYSQL_PROTOCOL_TCP : MYSQL_PROTOCOL_SOCKET);
  set(MYSQL_OPT_LOCAL_INFILE, 0U);
  set(MYSQL_OPT_MAX_ALLOWED_PACKET, binlog::kLargestEvent);
  // The TLS handshake and the login after it wait by this one.
  set(MYSQL_OPT_CONNECT_TIMEOUT,
      static_cast<unsigned>(std::max(1, (millis_until(std::min(deadline_, now() + kConnectTimeout)) + 999) / 1000)));
  if (url_.tls != Url::Tls::disabled) {
    mysql_ssl_set(handle, text(url_.key_file), text(url_.certificate_file), text(url_.ca_file), nullptr, nullptr);
  }
  set(MYSQL_OPT_SSL_ENFORCE, static_cast<my_bool>(url_.tls != Url::Tls::disabled));
  set(MYSQL_OPT_SSL_VERIFY_SERVER_CERT, static_cast<my_bool>(url_.tls == Url::Tls::verify_identity));

  const Waiting waiting(*this, kConnectTimeout);
  connecting = handle;
  const bool connected =
      mysql_real_connect(handle, url_.socket.empty() ? url_.host.c_str() : "localhost", url_.user.c_str(),
                         url_.password.c_str(), url_.database.c_str(), url_.port, text(url_.socket), flags) != nullptr;
  connecting = nullptr;
  if (!connected) {
    if (stop_.stop_requested()) throw Stopped();
    const SqlError refusal(fmt::format("cannot connect to the database at {}: {}", address(),
                                       waiting.expired() ? "it did not answer in time" : one_line(mysql_error(handle))),
                           mysql_errno(handle));
    if (refusal.denied() || refusal.missing()) throw LoginRefused(refusal.what());
    throw ConnectionError(refusal.what());
  }
  if (url_.tls == Url::Tls::required && mysql_get_ssl_cipher(handle) == nullptr) {
    throw ConnectionError(fmt::format("the database at {} has no TLS, which the URL's ssl-mode requires", address()));
  }
  // Under TLS a blocking socket would wait inside OpenSSL, past any deadline.
  const int socket = mysql_get_socket(handle);
  fcntl(socket, F_SETFL, fcntl(socket, F_GETFL) | O_NONBLOCK);
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  for (const auto& [option, value] : {std::pair(TCP_KEEPIDLE, 10), {TCP_KEEPINTVL, 5}, {TCP_KEEPCNT, 4}}) {
    setsockopt(socket, IPPROTO_TCP, option, &value, sizeof(value));
  }
}

void Connection::pin_settings() {
  // The two modes change how CHAR prints, and where a string ends.
  query(fmt::format(
      "set names utf8mb4, time_zone = '+00:00', autocommit = 1{}, sql_mode = trim(both ',' from replace(replace("
      "concat(',', @@sql_mode, ','), ',PAD_CHAR_TO_FULL_LENGTH,', ','), ',NO_BACKSLASH_ESCAPES,', ','));"
      "set session transaction isolation level repeatable read",
      flavour_ == Flavour::mariadb ? ", query_cache_type = off" : ""));
}

bool Connection::is_read_only() {
  const std::string setting = query("select @@global.read_only").text(0, 0);
  return setting != "0" && setting != "OFF";
}

Result Connection::query(const std::string& sql, Duration timeout) {
  return std::move(query_each(sql, timeout).back());
}

std::vector<Result> Connection::query_each(const std::string& sql, Duration timeout) {
  send(sql);
  return receive(timeout);
}

void Connection::send(const std::string& sql) {
  if (stop_.stop_requested()) throw Stopped();
  const Waiting waiting(*this, kTimeout);
  if (mysql_send_query(handle_.get(), sql.data(), sql.size()) != 0) fail(waiting);
}

bool Connection::has_answer() const {
  pollfd wanted{.fd = mysql_get_socket(handle_.get()), .events = POLLIN};
  return poll(&wanted, 1, 0) > 0;
}

std::vector<Result> Connection::receive(Duration timeout) {
  const Waiting waiting(*this, timeout);
  std::vector<Result> results;
  statements_done_ = 0;
  int status = mysql_read_query_result(handle_.get()) == 0 ? 0 : 1;
  for (; status == 0; status = mysql_next_result(handle_.get())) {
    results.push_back(read_result());
    if (mysql_errno(handle_.get()) != 0) fail(waiting);
    if (meter_ != nullptr) meter_->end_run();
    ++statements_done_;
  }
  if (status > 0) fail(waiting);
  return results;
}

void Connection::stream(const std::string& sql, const EachRow& each, Duration silence) {
  send(sql);
  const Waiting waiting(*this, silence, true);
  if (mysql_read_query_result(handle_.get()) != 0) fail(waiting);
  read_result(each);
  if (mysql_errno(handle_.get()) != 0) fail(waiting);
}

Result Connection::read_result(const EachRow& each) {
  if (mysql_field_count(handle_.get()) == 0) return {.changed = mysql_affected_rows(handle_.get())};
  const std::unique_ptr<MYSQL_RES, void (*)(MYSQL_RES*)> rows(mysql_use_result(handle_.get()), mysql_free_result);
  Result result;
  if (!rows) return result;
  while (const MYSQL_FIELD* field = mysql_fetch_field(rows.get())) {
    result.columns.push_back(
        {std::string(field->name, field->name_length), type_of_field(*field), kind_of_field(*field)});
  }
  while (const char* const* row = mysql_fetch_row(rows.get())) {
    const unsigned long* sizes = mysql_fetch_lengths(rows.get());
    db::Values& values = result.rows.emplace_back(result.columns.size());
    for (std::size_t column = 0; column < values.size(); ++column) {
      if (row[column] != nullptr) values[column].emplace(row[column], sizes[column]);
    }
    if (meter_ != nullptr) meter_row(values);
    if (!each) continue;
    each(values);
    result.rows.clear();
  }
  return result;
}

void Connection::send_command(std::uint8_t command, std::string_view arguments) {
  const Waiting waiting(*this, kTimeout);
  if (handle_->methods->db_command(handle_.get(), static_cast<enum_server_command>(command), arguments.data(),
                                   arguments.size(), 1, nullptr) != 0) {
    fail(waiting);
  }
}

std::string_view Connection::read_packet(Duration silence) {
  const Waiting waiting(*this, silence, true);
  const unsigned long size = mysql_net_read_packet(handle_.get());
  if (size == packet_error) fail(waiting);
  return {reinterpret_cast<const char*>(handle_->net.read_pos), size};
}

Scoped<db::LoadMeter*> Connection::count_by(db::LoadMeter& meter) {
  // libmariadb keeps a whole row before it says how large that is.
  constexpr std::size_t kLongestPacket = std::size_t{16} << 20U;
  handle_->net.max_packet_size = std::min<std::size_t>(meter.most(), binlog::kLargestEvent) + kLongestPacket;
  return {meter_, &meter};
}

void Connection::meter_row(const db::Values& row) try {
  std::size_t bytes = 0;
  for (const std::optional<std::string>& value : row)
    bytes += db::LoadMeter::kForEachValue + (value ? value->size() : 0);
  meter_->add(bytes);
} catch (const TooLarge&) {
  // Otherwise libmariadb would read all the rest.
  shutdown(mysql_get_socket(handle_.get()), SHUT_RDWR);
  throw;
}

bool Connection::in_transaction() const {
  return (handle_->server_status & (SERVER_STATUS_IN_TRANS | SERVER_STATUS_AUTOCOMMIT)) != SERVER_STATUS_AUTOCOMMIT;
}

unsigned long Connection::version() const {
  return mysql_get_server_version(handle_.get());
}

unsigned long Connection::id() const {
  return mysql_thread_id(handle_.get());
}

std::string Connection::limit_queries(Millis limit) const {
  return flavour_ == Flavour::mysql
             ? fmt::format("set max_execution_time = {}", limit.count())
             : fmt::format("set max_statement_time = {}.{:03}", limit.count() / 1000, limit.count() % 1000);
}

bool Connection::answers() {
  constexpr std::string_view kNothing = "do 0";
  // An error ends the results, which libmariadb overlooks for a packet that it calls malformed.
  handle_->server_status &= ~static_cast<unsigned>(SERVER_MORE_RESULTS_EXIST);
  return mysql_real_query(handle_.get(), kNothing.data(), kNothing.size()) == 0;
}

// A SIGNAL can have any code, so the code alone does not say what has become of the session.
void Connection::fail(const Waiting& waiting) {
  if (stop_.stop_requested()) throw Stopped();
  if (waiting.swallowed()) throw SqlError(one_line(waiting.swallowed()->message), kSignalled);
  if (waiting.expired()) doubt_host();
  const unsigned code = mysql_errno(handle_.get());
  if (meter_ != nullptr && code == CR_NET_PACKET_TOO_LARGE) meter_->refuse();
  std::string message = waiting.expired() ? "it has gone silent" : one_line(mysql_error(handle_.get()));
  const std::optional<ErrorPacket> sent = waiting.expired() ? std::nullopt : last_error_packet(*handle_);
  // libmariadb calls a packet malformed if its code is one of a client's.
  if (sent && (code == sent->code || code == CR_MALFORMED_PACKET)) {
    message = one_line(sent->message);
    if (code == sent->code && !sent->may_end_session()) {
      // A real deadlock ends the transaction.
      const bool signalled = sent->is_imitation() || (code == kDeadlock && answers() && in_transaction());
      throw SqlError(message, signalled ? kSignalled : code);
    }
    if (answers()) throw SqlError(message, kSignalled);
  }
  fail(message);
}

void Connection::fail(std::string_view cause) const {
  throw ConnectionError(fmt::format("lost {} at {}: {}", name_of(flavour_), address(), cause));
}

}  // namespace freshet::mysql
