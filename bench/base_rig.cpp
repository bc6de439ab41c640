#include "bench/base_rig.h"

#include <fmt/core.h>

#include <thread>
#include <utility>

#include "base/text.h"
#include "db/database.h"
#include "model/guard.h"
#include "model/merged_watermark.h"
#include "os/files.h"
#include "os/poll_until.h"
#include "redis/client/client.h"
#include "redis/store/commands.h"
#include "redis/store/store.h"
#include "support/servers/redis_calls.h"

namespace freshet::bench {
namespace {

constexpr std::string_view kRigConfig = R"([source]
url = "{}"

[redis]
url = "{}"

[[cache]]
key = "item:{{id}}"
on = ["item"]
)";

}  // namespace

std::string run_freshet(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), FRESHET_BINARY);
  const os::Finished finished = os::run_program({.arguments = arguments}, kPatience);
  if (finished.status != 0) throw Error(fmt::format("`{}` failed:\n{}", join(arguments, " "), finished.err));
  return finished.out;
}

void BaseRig::prepare(const std::string& source_url, const RigOptions& options) {
  source_url_ = source_url;
  if (options.shards > 0) cluster_.emplace(sandbox::RedisClusterOptions{.shards = options.shards});
  const std::string url = cluster_ ? cluster_->url() : cache_server_.url();
  followed_ = redis::Endpoint::parse(url);
  store_ = redis::open_store(followed_, kSourceName, kPatience);
  std::string config = fmt::format(kRigConfig, source_url, url) + std::string(options.more_rules);
  for (int rule = 0; rule < options.other_rules; ++rule)
    config += fmt::format("[[cache]]\nkey = 'other{0}:{{id}}'\non = ['other{0}']\n", rule);
  os::write_file(config_file(), config);
  run_freshet({"setup", "-c", config_file()});
  start_follower();
  settle();
  stop_follower();
  // The first start purges, as it should. What is checked is all that comes after it.
  std::filesystem::remove(log_file());
  for (const sandbox::RedisServer* server : primaries()) server->call({"CONFIG", "RESETSTAT"});
  cache_rows(followed_, options.rows, options.cached_every);
  other_keys_ = options.other_keys;
  redis::Connection(redis::Endpoint::parse(cache_url()), kPatience)
      .call({"EVAL", "for n = 1, ARGV[1] do redis.call('SET', 'session:' .. n, 'x') end", "0",
             std::to_string(other_keys_)});
}

std::string BaseRig::key(std::int64_t id) {
  return fmt::format("item:{}", id);
}

std::vector<sandbox::RedisServer*> BaseRig::primaries() {
  if (!cluster_) return {&cache_server_};
  std::vector<sandbox::RedisServer*> servers(cluster_->shards());
  for (std::size_t shard = 0; shard < servers.size(); ++shard) servers[shard] = &cluster_->primary(shard);
  return servers;
}

void cache_rows(const redis::Endpoint& cache, std::int64_t rows, std::int64_t every) {
  redis::Client client(cache, kPatience);
  constexpr std::size_t kSetsInOneTrip = 10'000;
  redis::Pipeline pipeline;
  for (std::int64_t id = rows; id > BaseRig::kBystander; id -= every) {
    pipeline.add({"SET", BaseRig::key(id), "a cached value"});
    if (pipeline.commands() < kSetsInOneTrip) continue;
    client.run(pipeline);
    pipeline.clear();
  }
  client.run(pipeline.add({"SET", BaseRig::key(BaseRig::kBystander), "a cached value"}));
}

void BaseRig::start_follower() {
  follower_.emplace(
      os::ProcessOptions{.arguments = {FRESHET_BINARY, "run", "-c", config_file()}, .stderr_file = log_file()});
}

void BaseRig::stop_follower() {
  follower_.value().signal(SIGTERM);
  if (follower_->wait(kPatience) != 0) fail("the follower did not stop cleanly");
  follower_.reset();
}

void BaseRig::pause_follower() {
  start_follower();
  settle();
  follower_.value().signal(SIGSTOP);
  paused_at_ = now();
}

Instant BaseRig::resume_follower() {
  std::this_thread::sleep_until(paused_at_.value() + db::kLeaderSilence + std::chrono::seconds(1));
  const Instant time = now();
  follower_.value().signal(SIGCONT);
  return time;
}

model::Watermark BaseRig::watermark() {
  const std::string text = store_->read_watermark();
  return text.empty() ? model::Watermark() : model::Watermark::decode(text);
}

void BaseRig::await(const std::function<bool(const model::Watermark&)>& condition) {
  const auto holds = [&] {
    if (follower_.value().wait(Duration::zero())) fail("the follower has exited");
    const model::Watermark mark = watermark();
    return condition(mark) && speaks_for_every_slot(mark);
  };
  if (!os::poll_until(holds, kPatience)) fail("the follower did not catch up");
}

void BaseRig::await_watermark(const model::Position& position) {
  await([&](const model::Watermark& mark) { return covers(mark.swept_position(), position); });
}

void BaseRig::settle() {
  // A watermark that an earlier follower left is older than this.
  const Micros time = store_->time();
  const model::Position end = end_of_log();
  await([&](const model::Watermark& mark) {
    return model::covers({mark.era, mark.resume}, end) && mark.as_of >= time && mark.purging.empty();
  });
}

void BaseRig::await_index(std::int64_t keys) {
  settle();
  await([&](const model::Watermark& mark) {
    if (mark.index.fallbacks.contains(model::Fallback::Cause::over_memory)) fail("the index does not fit");
    return mark.index.rules > 0 && std::cmp_equal(mark.index.keys, keys) && mark.index.unresolved == 0;
  });
}

void BaseRig::require_keys_gone() {
  redis::Client client(followed_, kPatience);
  if (client.run(redis::Pipeline().add({"EXISTS", key(kBystander)})).front().integer != 1)
    fail("the key of a row that never changed is gone");
  // A follower that has lost its connection says why in this key, which lasts for a second.
  client.run(redis::Pipeline().add({"UNLINK", fmt::format("{}{}:note:failure", model::kOwnPrefix, kSourceName)}));
  // The watermark, the manifest and the list of recent changes.
  constexpr std::int64_t kKeysOfAFollower = 3;
  std::int64_t keys = 0;
  for (const sandbox::RedisServer* server : primaries()) keys += server->call({"DBSIZE"}).integer - kKeysOfAFollower;
  const auto left = static_cast<std::uint64_t>(keys - 1 - other_keys_);
  if (left != 0) fail(fmt::format("Redis still has {} that should be gone", counted(left, "key")));
}

void BaseRig::require_exact_deletes() {
  settle();
  require_keys_gone();
  std::string log = os::read_file(log_file());
  if (const std::size_t resumed = log.find("starting again"); paused_at_ && resumed != std::string::npos)
    log.erase(resumed, 1);
  for (const std::string_view sign : {"purging", "sweeping", "swept", "starting again"}) {
    if (log.find(sign) != std::string::npos) fail(fmt::format("the follower logged {}", quoted(sign)));
  }
  // Not every sweep is logged, but each one scans.
  for (const sandbox::RedisServer* server : primaries()) {
    if (support::calls_of(*server, "scan") > 0) fail("the follower scanned Redis");
  }
}

void BaseRig::fail(std::string_view problem) const {
  throw Error(fmt::format("{}. The follower's log:\n{}", problem, os::read_file(log_file())));
}

}  // namespace freshet::bench
