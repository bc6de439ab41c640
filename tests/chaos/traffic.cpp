#include "chaos/traffic.h"

#include <fmt/core.h>

#include <numeric>

#include "base/text.h"
#include "chaos/await.h"

namespace freshet::chaos {
namespace {

using Level = model::Level::Kind;

constexpr Millis kWithin{250};
constexpr std::size_t kRemembered = 32;

int row_to_write(std::mt19937& random) {
  return static_cast<int>(random() % (random() % 2 == 0 ? kHotRows : kBusyRows));
}

/// Half of the time, it is one of the row's group in place of `kind`:ROW.
std::string key_to_read(std::string_view kind, int row, std::mt19937& random) {
  return random() % 2 == 0 ? fmt::format("{}:{}", kind, row) : page_key(row, static_cast<unsigned>(random() % kPages));
}

std::string load_row(Sql& sql, int row) {
  return std::to_string(sql(fmt::format("select version from account where id = {}", row)).at(0));
}

/// `words`, and then the level.
support::Keys at_level(support::Keys words, Level level, const std::string& token) {
  const std::array<support::Keys, 4> levels{
      {{"eventual"}, {"within", std::to_string(kWithin.count())}, {"after", token}, {"latest"}}};
  std::ranges::copy(levels.at(static_cast<std::size_t>(level)), std::back_inserter(words));
  return words;
}

std::string name_of_count(std::size_t index) {
  constexpr std::array kWays{"the library", "gateway 0", "gateway 1", "cached functions"};
  constexpr std::array kLevelNames{"eventual", "within", "after", "latest"};
  constexpr std::array kRequests{"read-through", "write-through", "write-behind"};
  if (index < 16) return fmt::format("hits at `{}` in {}", kLevelNames.at(index % 4), kWays.at(index / 4));
  return fmt::format("{} in {}", kRequests.at((index - 16) / 2), kWays.at(1 + index % 2));
}

}  // namespace

Traffic::Traffic(Rig& rig, support::History& history, unsigned seed, bool plain_sets)
    : rig_(rig), history_(history), plain_sets_(plain_sets) {
  await("a first token", [&] {
    keep({now(), rig.library_sql->position().text()});
    return true;
  });
  start(&Traffic::write_sql, Millis(10), seed++, 0);
  for (std::size_t node = 0; node < rig.nodes.size(); ++node) {
    start(&Traffic::write_through_gateway, Millis(40), seed++, node);
    start(&Traffic::write_behind, Millis(25), seed++, node);
    start(&Traffic::read_library, Millis(4), seed++, node);
    start(&Traffic::read_gateway, Millis(2), seed++, node);
    start(&Traffic::call_function, Millis(6), seed++, node);
  }
  start(&Traffic::change_shelves, Millis(20), seed++, Rig::kVeteran);
  start(&Traffic::read_shelves, Millis(10), seed++, Rig::kVeteran);
}

void Traffic::start(void (Traffic::*step)(Client&), Millis pause, unsigned seed, std::size_t node) {
  threads_.emplace_back([=, this](const std::stop_token& stop) {
    Client client{std::mt19937(seed), rig_.database.session(), node};
    for (Duration rest = pause; sleep_unless_stopped(rest, stop);) {
      try {
        const Instant began = now();
        (this->*step)(client);
        // Writers through a gateway would crowd out the readers on a slow machine, or under a sanitizer.
        if (pause > Millis(20)) rest = std::clamp<Duration>(5 * (now() - began), pause, Millis(200));
      } catch (const Error& error) {
        // After an error reply the connection must go on working.
        if (dynamic_cast<const redis::CommandError*>(&error) == nullptr) client.gateway.reset();
        ++failures_;
        sleep_unless_stopped(Millis(10), stop);
      }
    }
  });
}

void Traffic::stop() {
  for (std::jthread& thread : threads_) thread.request_stop();
  threads_.clear();
}

void Traffic::await_commits(int count) const {
  const int target = commits_ + count;
  await("commits", [&] { return commits_ >= target; });
}

void Traffic::await_full_service() {
  const std::vector<int> before(counts_.begin(), counts_.end());
  const int cascades = shelves_.cascades();
  // The first may have been under way.
  const auto await_count = [&](std::size_t index) {
    await(name_of_count(index), [&] { return counts_.at(index) >= before[index] + 2; });
  };
  const auto read_only_at = [this](std::optional<std::size_t> level) {
    const std::lock_guard lock(mutex_);
    only_level_ = level;
  };
  await("reads", [this, target = reads_ + 60] { return reads_ >= target; });
  for (std::size_t index = kHitCounts; index < counts_.size(); ++index) await_count(index);
  await("a cascade", [&] { return shelves_.cascades() > cascades; });

  // Among writes, whether `latest` is a hit depends on the machine's speed.
  const std::unique_lock pause = pause_writers();
  for (std::size_t level = 0; level < kLevels; ++level) {
    read_only_at(level);
    for (std::size_t index = level; index < kHitCounts; index += kLevels) await_count(index);
    await("near hits", [this, hits = rig_.near_library->near_counters().hits] {
      return rig_.near_library->near_counters().hits >= hits + 2;
    });
  }
  read_only_at(std::nullopt);
  const auto gateway_hits = [this] { return rig_.veteran_http.metric("freshet_near_hits_total").value(); };
  await("the gateway's near hits", [&, hits = gateway_hits()] { return gateway_hits() >= hits + 2; });
}

std::vector<Entry> Traffic::entries() const {
  const std::lock_guard lock(mutex_);
  return entries_;
}

int Traffic::hits() const {
  return std::accumulate(counts_.begin(), counts_.begin() + kHitCounts, 0);
}

redis::Connection& Traffic::gateway_of(Client& client) {
  if (!client.gateway) client.gateway.emplace(rig_.connect_to_gateway(client.node));
  return *client.gateway;
}

std::unique_lock<std::shared_mutex> Traffic::pause_writers() {
  const std::lock_guard turn(turn_to_write_);
  return std::unique_lock(writing_);
}

std::shared_lock<std::shared_mutex> Traffic::begin_write() {
  const std::lock_guard turn(turn_to_write_);
  return std::shared_lock(writing_);
}

void Traffic::write_sql(Client& client) {
  const std::shared_lock lock = begin_write();
  const int row = row_to_write(client.random);
  const Version version = ++rig_.last_version;
  client.sql(fmt::format("update account set version = greatest(version, {}) where id = {}", version, row));
  written(row, version);
  ++commits_;
}

void Traffic::write_through_gateway(Client& client) {
  redis::Connection& gateway = gateway_of(client);
  {
    const std::shared_lock lock = begin_write();
    const int row = row_to_write(client.random);
    const Version version = ++rig_.last_version;
    gateway.call({"SET", fmt::format("account:{}", row), std::to_string(version)});
    written(row, version);
  }
  ++counts_.at(kHitCounts + 2 + client.node);
  keep({now(), gateway.call({"FRESHET.POSITION"}).text});
}

void Traffic::write_behind(Client& client) {
  redis::Connection& gateway = gateway_of(client);
  const std::shared_lock writing = begin_write();
  Entry entry{.id = ++rig_.last_version, .began = now()};
  const std::string value = std::to_string(entry.id);
  gateway.call({"SET", "entry:" + value, value});
  ++counts_.at(kHitCounts + 4 + client.node);
  try {
    entry.was_unseen = gateway.call({"GET", "entry:" + value}).text != value;
  } catch (const Error&) {
    ++failures_;
  }
  entry.ended = now();
  const std::lock_guard lock(mutex_);
  entries_.push_back(entry);
}

void Traffic::change_shelves(Client& client) {
  redis::Connection& gateway = gateway_of(client);
  const std::shared_lock lock = begin_write();
  shelves_.change(client.sql, client.random, gateway);
}

void Traffic::read_shelves(Client& client) {
  shelves_.read(client.random, gateway_of(client));
}

void Traffic::written(int row, Version version) {
  history_.committed(row, version);
  const std::lock_guard lock(mutex_);
  recent_rows_.push_back(row);
  if (recent_rows_.size() > kRemembered) recent_rows_.pop_front();
}

void Traffic::keep(Token token) {
  const std::lock_guard lock(mutex_);
  tokens_.push_back(std::move(token));
  if (tokens_.size() > kRemembered) tokens_.pop_front();
}

std::pair<Traffic::Read, std::string> Traffic::plan_read(Client& client) {
  std::mt19937& random = client.random;
  const std::lock_guard lock(mutex_);
  const std::array rows{static_cast<int>(random() % kHotRows), recent_rows_[random() % recent_rows_.size()],
                        kBusyRows + static_cast<int>(random() % 4), static_cast<int>(random() % kBusyRows)};
  const Token& token = random() % 2 == 0 ? tokens_.back() : tokens_[random() % tokens_.size()];
  const auto level = static_cast<Level>(only_level_.value_or(random() % kLevels));
  return {{.level = level,
           .row = only_level_ ? kBusyRows : rows.at(random() % rows.size()),
           .bound = level == Level::within ? kWithin : Millis(0),
           .token_asked = token.asked},
          token.text};
}

void Traffic::finish(Read read, const std::string& value) {
  read.ended = now();
  // Every row exists, so "no such row" is older than any version.
  read.version = parse_integer<Version>(value).value_or(-1);
  history_.add(read);
  ++reads_;
}

void Traffic::read_library(Client& client) {
  if (client.random() % 16 == 0) keep({now(), rig_.library_sql->position().text()});
  auto [read, token] = plan_read(client);
  const std::array levels{Freshness::eventual(), Freshness::within(kWithin), Freshness::after(Position::parse(token)),
                          Freshness::latest()};
  const Loader loader =
      rig_.library_sql->loader("select version from account where id = :id", {{"id", std::to_string(read.row)}});
  bool is_hit = true;
  const auto load = [&](const Miss& miss) {
    is_hit = false;
    return loader(miss);
  };
  const auto level = static_cast<std::size_t>(read.level);
  const std::string key = key_to_read("account", read.row, client.random);
  const Cache& library = client.node == Rig::kVeteran ? *rig_.near_library : *rig_.library;
  read.began = now();
  finish(read, library.get(key, load, {levels.at(level)}).value_or(""));
  if (is_hit) ++counts_.at(level);
}

void Traffic::read_gateway(Client& client) {
  redis::Connection& gateway = gateway_of(client);
  auto [read, token] = plan_read(client);
  gateway.run(redis::Pipeline().add_all(at_level({"FRESHET.FRESHNESS"}, read.level, token)));
  read.began = now();
  if (client.random() % 2 == 0) return finish(read, read_own(client, read));
  finish(read, gateway.call({"GET", fmt::format("account:{}", read.row)}).text);
  ++counts_.at(kHitCounts + client.node);
}

void Traffic::call_function(Client& client) {
  redis::Connection& gateway = gateway_of(client);
  auto [read, token] = plan_read(client);
  const support::Keys question = at_level({"FRESHET.MEMO", fmt::format("version:{}", read.row)}, read.level, token);
  read.began = now();
  const std::vector<redis::Reply> answer = gateway.run(redis::Pipeline().add_all(question)).front().elements;
  const std::string& text = answer.at(1).text;
  if (answer.at(0).text == "hit") {
    ++counts_.at(3 * kLevels + static_cast<std::size_t>(read.level));
    return finish(read, text);
  }
  if (answer.at(0).text != "lease") return;
  std::string value;
  try {
    gateway.call({"FRESHET.READS", text, fmt::format("select version from account where id = {}", read.row)});
    value = load_row(client.sql, read.row);
  } catch (const Error&) {
    rig_.connect_to_gateway(client.node).call({"FRESHET.ABANDON", text});
    throw;
  }
  finish(read, value);
  gateway.call({"FRESHET.STORE", text, value});
}

std::string Traffic::read_own(Client& client, const Read& read) {
  redis::Connection& gateway = *client.gateway;
  const std::string key = key_to_read("own", read.row, client.random);
  std::atomic<int>& hits = counts_.at((1 + client.node) * kLevels + static_cast<std::size_t>(read.level));
  if (plain_sets_ && client.random() % 2 == 0) {
    if (redis::Reply reply = gateway.call({"GET", key}); reply.type != redis::Reply::Type::null) {
      ++hits;
      return std::move(reply.text);
    }
    std::string value = load_row(client.sql, read.row);
    gateway.call({"SET", key, value});
    return value;
  }
  const std::vector<redis::Reply> answer = gateway.call({"FRESHET.LEASE", key}).elements;
  if (answer.at(0).text == "hit") {
    ++hits;
    return answer.at(1).text;
  }
  std::string value = load_row(client.sql, read.row);
  if (answer.at(0).text == "lease") gateway.call({"FRESHET.FILL", key, answer.at(1).text, value});
  return value;
}

}  // namespace freshet::chaos
