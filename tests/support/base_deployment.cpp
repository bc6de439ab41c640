#include "support/base_deployment.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <iostream>

#include "base/text.h"
#include "daemon/sync.h"
#include "model/guard.h"
#include "os/files.h"
#include "redis/store/store.h"

namespace freshet::support {
namespace {

std::vector<std::string> command_line(std::vector<std::string> arguments) {
  arguments.insert(arguments.begin(), FRESHET_BINARY);
  return arguments;
}

}  // namespace

std::string rule(const std::string& key, const std::string& on, const std::string& more) {
  return fmt::format("[[cache]]\nkey = '''{}'''\non = [{}]\n{}\n", key, on, more);
}

os::Finished run_freshet(const Keys& arguments, const std::filesystem::path& directory, Duration patience) {
  return os::run_program({.arguments = command_line(arguments), .directory = directory}, patience);
}

std::string succeed_in(const std::filesystem::path& directory, const Keys& arguments) {
  const os::Finished finished = run_freshet(arguments, directory, 2 * kPatience);
  if (finished.status != 0) {
    throw Error(fmt::format("freshet {} exited with {}: {}{}", join(arguments, " "), finished.status, finished.out,
                            finished.err));
  }
  return finished.out;
}

Background::Background(const std::vector<std::string>& arguments, const std::filesystem::path& directory)
    : process_({.arguments = command_line(arguments),
                .directory = directory,
                .stdout_file = output_.path() / "log",
                .stderr_file = output_.path() / "log"}) {}

Background::~Background() {
  // A sanitizer's report comes as the exit status, or, from a process that was killed, only in the log.
  if (!status_) {
    EXPECT_EQ(stop(), 0);
  }
  EXPECT_THAT(log(), testing::Not(testing::HasSubstr("Sanitizer")));
  if (testing::Test::HasFailure() || std::uncaught_exceptions() > 0) std::cerr << "The log of freshet:\n" << log();
}

std::string Background::log() const {
  return os::read_file(output_.path() / "log");
}

bool Background::logs(const std::string& text) const {
  return eventually([&] { return log().find(text) != std::string::npos; });
}

int Background::stop() {
  process_.signal(SIGTERM);
  status_ = process_.wait(kPatience).value_or(-1);
  return *status_;
}

std::string Background::reload() {
  const std::size_t before = log().size();
  process_.signal(SIGHUP);
  std::string line;
  const auto is_logged = [&] {
    const std::string since = log().substr(before);
    const std::size_t at = std::min(since.find("reloaded: "), since.find("the reload was refused"));
    if (at != std::string::npos) line = since.substr(at, since.find('\n', at) - at);
    return at != std::string::npos;
  };
  if (!eventually(is_logged)) throw Error("the reload was never logged");
  return line;
}

void Background::kill() {
  process_.signal(SIGKILL);
  status_ = process_.wait(kPatience);
}

BaseDeployment::BaseDeployment(const sandbox::RedisOptions& options, int redis_database)
    : redis(options), redis_url(redis.url(redis_database)) {}

redis::Connection& BaseDeployment::cache() {
  if (!cache_) cache_.emplace(redis::Endpoint::parse(redis_url), kPatience);
  return *cache_;
}

void BaseDeployment::configure(const std::string& rules) {
  os::write_file(directory() / "freshet.toml",
                 fmt::format("[source]\nurl = '{}'\n{}\n[redis]\nurl = '{}'\n{}\n{}", source_url, source_settings,
                             redis_url, redis_settings, rules));
}

void BaseDeployment::sync_in_process() const {
  const config::Config config = config::load_config(directory() / "freshet.toml");
  const std::optional<std::string> reason = daemon::wait_for_follower(config, std::chrono::floor<Millis>(kPatience));
  if (reason) throw Error("sync timed out: " + *reason);
}

std::string BaseDeployment::problems() const {
  const std::string out = freshet({"status"}).out;
  return out.substr(std::min(out.find("problem: "), out.size()));
}

bool BaseDeployment::reports(const std::string& text) const {
  return eventually([&] { return problems().find(text) != std::string::npos; });
}

void BaseDeployment::start(const std::vector<std::string>& flags) {
  std::vector<std::string> arguments{"run"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  follower_.emplace(arguments, directory());
}

void BaseDeployment::expect_sync_to_time_out(const std::string& reason, const std::string& timeout) const {
  os::Finished last;
  // On a busy machine, so short a wait can also run out for another reason.
  const auto has_outcome = [&] {
    last = freshet({"sync", "--timeout", timeout});
    return last.status == 0 || (last.status == 1 && last.err.find(reason) != std::string::npos);
  };
  EXPECT_TRUE(eventually(has_outcome)) << last.err;
  EXPECT_EQ(last.status, 1);
}

void BaseDeployment::stop() {
  follower_.reset();
  EXPECT_TRUE(eventually([this] { return !has_leader(); }));
}

void BaseDeployment::follow(const std::string& rules) {
  configure(rules);
  succeed({"setup"});
  start();
  sync();
}

void BaseDeployment::put(const Keys& keys) {
  redis::Pipeline pipeline;
  for (const std::string& key : keys) pipeline.add({"SET", key, "cached"});
  if (!keys.empty()) cache().run(pipeline);
}

Keys BaseDeployment::keys() {
  Keys found;
  for (const redis::Reply& key : cache().call({"KEYS", "*"}).elements) found.push_back(key.text);
  std::erase_if(found, model::is_own_key);
  std::ranges::sort(found);
  return found;
}

Keys BaseDeployment::missing(const Keys& keys) {
  redis::Pipeline pipeline;
  for (const std::string& key : keys) pipeline.add({"EXISTS", key});
  Keys gone;
  if (keys.empty()) return gone;
  const std::vector<redis::Reply> replies = cache().run(pipeline);
  for (std::size_t index = 0; index < keys.size(); ++index) {
    if (replies[index].integer == 0) gone.push_back(keys[index]);
  }
  return gone;
}

Keys BaseDeployment::gone_after(const std::string& statements, const Keys& cached) {
  put(cached);
  execute(statements);
  sync_in_process();
  return missing(cached);
}

void BaseDeployment::await_index(std::size_t keys) const {
  const std::unique_ptr<model::Store> store =
      redis::open_store(redis::Endpoint::parse(redis_url), "freshet", kPatience);
  const Micros asked = store->time();
  std::string text;
  const auto has_them = [&] {
    text = store->read_watermark();
    const model::Watermark mark = text.empty() ? model::Watermark() : model::Watermark::decode(text);
    return mark.as_of >= asked && mark.index.rules > 0 && mark.index.fallbacks.empty() && mark.index.keys == keys &&
           mark.index.unresolved == 0;
  };
  if (!eventually(has_them)) throw Error(fmt::format("the index never had {}: {}", counted(keys, "key"), text));
}

model::Watermark BaseDeployment::watermark() {
  return model::Watermark::decode(cache().call({"GET", redis::watermark_key("freshet")}).text);
}

}  // namespace freshet::support
