#include "lab/site/site.h"

#include <fmt/core.h>

#include <array>

#include "base/random.h"
#include "model/guard.h"
#include "os/poll_until.h"
#include "redis/store/backlog.h"
#include "redis/store/commands.h"

namespace freshet::lab {
namespace {

sql::Options patient_sql_options(const SiteOptions& options) {
  return {.url = options.source_url,
          .connections = options.connections,
          .timeout = kLabPatience,
          .position_timeout = kLabPatience};
}

std::string describe_redis(const redis::Endpoint& endpoint) {
  const redis::Reply reply =
      redis::Connection(endpoint).exchange(redis::Pipeline().add({"INFO", "server"}), now() + kLabPatience).front();
  // An ACL may forbid the question.
  if (reply.type == redis::Reply::Type::error) return "Redis at " + endpoint.address();
  const std::string& info = reply.text;
  const std::string valkey = redis::info_field(info, "valkey_version");
  return fmt::format("{} {} at {}", valkey.empty() ? "Redis" : "Valkey",
                     valkey.empty() ? redis::info_field(info, "redis_version") : valkey, endpoint.address());
}

}  // namespace

Site::Site(SiteOptions options, bool& left_behind)
    : options_(std::move(options)),
      left_behind_(left_behind),
      name_(fmt::format("freshet_lab_{:08x}", random_number() >> 32U)),
      redis_(redis::Endpoint::parse(options_.redis_url), kLabPatience),
      table_(options_.source_url, name_, options_.connections),
      primary_(patient_sql_options(options_)) {
  description_ = table_.describe_server() + " and " + describe_redis(redis_.endpoint());
  try {
    call({"UNLINK", key(0), model::guard_key(key(0))});
    table_.create();
  } catch (const ConnectionError&) {
    throw;
  } catch (const Error& error) {
    throw ConfigError(fmt::format(
        "the lab needs to create a table, and to write keys that begin with freshet_lab_ or freshet:. Grant that, or "
        "use other servers. The server said: {}",
        error.what()));
  }
  drop_table_.emplace(left_behind_, "drop the table " + name_, [this] { table_.run("drop table if exists " + name_); });
  remove_keys_.emplace(left_behind_, fmt::format("remove the Redis keys that match *{}*", name_), [this] { clear(); });
  table_.insert(options_.rows);
}

sql::Database Site::database(const std::string& replica_url) const {
  if (replica_url.empty()) return primary_;
  sql::Options options = patient_sql_options(options_);
  options.replicas = {replica_url};
  return sql::Database(options);
}

std::string Site::key(RowId row) const {
  return fmt::format("{}:{}", name_, row);
}

std::string Site::queue_key() const {
  return fmt::format("{}{}:deletes:v1", model::kOwnPrefix, name_);
}

redis::Reply Site::call(std::initializer_list<std::string_view> command) {
  return std::move(redis_.run(redis::Pipeline().add(command)).front());
}

std::optional<Version> Site::cached(RowId row) {
  const redis::Reply reply = call({"GET", key(row)});
  return reply.type == redis::Reply::Type::null ? std::nullopt : std::optional(version_in(reply.text));
}

std::optional<Version> Site::pending(RowId row) {
  const auto write = redis::BacklogKeys::read_overlay(call({"HGET", redis::BacklogKeys(name_).overlay, key(row)}));
  return write && *write ? std::optional(version_in(**write)) : std::nullopt;
}

void Site::for_each(std::size_t count, const std::function<void(redis::Pipeline&, std::size_t)>& add) {
  constexpr std::size_t kLargestPipeline = std::size_t{128} << 10U;
  redis::Pipeline pipeline;
  for (std::size_t index = 0; index < count; ++index) {
    add(pipeline, index);
    if (pipeline.bytes().size() < kLargestPipeline) continue;
    redis_.run(pipeline);
    pipeline.clear();
  }
  if (pipeline.commands() > 0) redis_.run(pipeline);
}

void Site::clear() {
  for_each(options_.rows, [this](redis::Pipeline& pipeline, std::size_t row) {
    redis::add_unlink(pipeline, std::array{key(static_cast<RowId>(row))});
  });
  call({"UNLINK", queue_key()});
}

void Site::await(std::string_view subject, const std::function<bool()>& condition) const {
  const auto holds = [&] {
    throw_if_stopped();
    return condition();
  };
  if (os::poll_until(holds, kLabPatience)) return;
  throw Error(
      fmt::format("gave up waiting for {} after {}. Run with -v to see why.", subject, format_duration(kLabPatience)));
}

void Site::throw_if_stopped() const {
  if (options_.stop.stop_requested()) throw Stopped();
}

}  // namespace freshet::lab
