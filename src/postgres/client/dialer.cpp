#include "postgres/client/dialer.h"

#include <fmt/core.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "postgres/client/pooler.h"

namespace freshet::postgres {
namespace {

using LibpqSettings = std::map<std::string, std::string>;

LibpqSettings settings_in(const std::string& url) {
  // libpq's own message for a malformed URL would repeat it, password and all.
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(PQconninfoParse(url.c_str(), nullptr),
                                                                              PQconninfoFree);
  if (!parsed) {
    throw ConfigError(
        "the database URL is malformed or has an unknown option. Write it as "
        "postgres://user:password@host:5432/database, and percent-encode any special character.");
  }
  LibpqSettings settings;
  for (const PQconninfoOption* option = parsed.get(); option->keyword != nullptr; ++option) {
    if (option->val != nullptr) settings[option->keyword] = option->val;
  }
  return settings;
}

std::size_t list_length(const LibpqSettings& settings, const std::string& name) {
  const auto found = settings.find(name);
  return found == settings.end() ? 0 : 1 + static_cast<std::size_t>(std::ranges::count(found->second, ','));
}

Handle call_libpq(decltype(&PQconnectdbParams) connect, const LibpqSettings& settings) {
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : settings) {
    names.push_back(name.c_str());
    values.push_back(value.c_str());
  }
  names.push_back(nullptr);
  values.push_back(nullptr);
  return {connect(names.data(), values.data(), 0), PQfinish};
}

}  // namespace

std::string libpq_message(const pg_conn* connection) {
  std::vector<std::string> lines;
  for (const std::string_view line : split(PQerrorMessage(connection), '\n')) {
    if (!trim(line).empty() && std::ranges::find(lines, trim(line)) == lines.end()) lines.emplace_back(trim(line));
  }
  return one_line(join(lines, " "));
}

Dialer::Dialer(const std::string& url, bool replication, bool standby)
    : settings_(settings_in(take_pooler_option(url).url)),
      replication_(replication),
      hosts_(std::max({std::size_t{1}, list_length(settings_, "host"), list_length(settings_, "hostaddr")})) {
  for (const std::string name : {"host", "hostaddr", "port"}) {
    const std::size_t length = list_length(settings_, name);
    if (hosts_ == 1 || length == 0 || length == hosts_ || (length == 1 && name == "port")) continue;
    throw ConfigError(fmt::format("the database URL has {} hosts, but {} in its list of `{}`. Give one for each host.",
                                  hosts_, length, name));
  }
  // These leave what the URL has.
  settings_.insert({{"application_name", "freshet"},
                    {"keepalives_idle", "10"},
                    {"keepalives_interval", "5"},
                    {"keepalives_count", "4"},
                    {"target_session_attrs", "any"}});
  // Even as "false", a pooler may refuse the setting, which would hide that it is one.
  settings_.erase("replication");
  if (replication) settings_["replication"] = "database";
  if (!standby && settings_["target_session_attrs"] != "read-write") settings_["target_session_attrs"] = "primary";
}

std::optional<Duration> Dialer::patience() const {
  const auto found = settings_.find("connect_timeout");
  const int seconds = found == settings_.end() ? 0 : parse_integer<int>(found->second).value_or(0);
  return seconds > 0 ? std::optional<Duration>(std::chrono::seconds(seconds)) : std::nullopt;
}

Handle Dialer::dial(std::optional<Instant> deadline) const {
  LibpqSettings settings = settings_;
  settings.emplace("connect_timeout", std::to_string(deadline ? std::clamp(millis_until(*deadline) / 1000, 2, 5) : 5));
  Handle handle = call_libpq(PQconnectdbParams, settings);
  if (PQstatus(handle.get()) != CONNECTION_OK) refuse(libpq_message(handle.get()));
  return handle;
}

Handle Dialer::dial(std::size_t host, Instant deadline, const std::stop_token& stop) const {
  LibpqSettings settings = settings_;
  for (const std::string name : {"host", "hostaddr", "port"}) {
    if (list_length(settings_, name) < 2) continue;
    const std::vector<std::string_view> list = split(settings_.at(name), ',');
    settings[name] = host < list.size() ? list[host] : "";
  }
  Handle handle = call_libpq(PQconnectStartParams, settings);
  PostgresPollingStatusType state = PGRES_POLLING_WRITING;
  while (state != PGRES_POLLING_OK) {
    if (state == PGRES_POLLING_FAILED || PQstatus(handle.get()) == CONNECTION_BAD) refuse(libpq_message(handle.get()));
    if (stop.stop_requested()) throw Stopped();
    if (now() >= deadline) {
      refuse(one_line(fmt::format("{}:{} did not answer in time", PQhost(handle.get()), PQport(handle.get()))));
    }
    pollfd wanted{.fd = PQsocket(handle.get()),
                  .events = state == PGRES_POLLING_READING ? short{POLLIN} : short{POLLOUT}};
    if (poll(&wanted, 1, millis_until(std::min(deadline, now() + Millis(50)))) > 0) state = PQconnectPoll(handle.get());
  }
  return handle;
}

void Dialer::refuse(const std::string& cause) const {
  const std::string message =
      fmt::format("cannot connect to PostgreSQL{}: {}", replication_ ? " for replication" : "", cause);
  // libpq gives no SQLSTATE here. A server that speaks another language counts as one that is down.
  for (const std::string_view words : {"authentication failed", "no password supplied", "pg_hba.conf", "does not exist",
                                       "not permitted to log in", "permission denied for database"}) {
    if (cause.find(words) != std::string::npos) throw LoginRefused(message);
  }
  throw ConnectionError(message);
}

}  // namespace freshet::postgres
