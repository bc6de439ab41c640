#include "cli/keyspace/sample.h"

#include <algorithm>
#include <numeric>

#include "base/log.h"
#include "base/text.h"
#include "model/guard.h"
#include "redis/client/topology.h"
#include "redis/store/commands.h"
#include "rules/keys/key_template.h"

namespace freshet::cli {
namespace {

constexpr std::size_t kMostSampledServers = 16;
constexpr std::size_t kUsualDatabases = 16;

void add_keys_of(redis::Connection& server, std::size_t pages, KeySample& sample) {
  std::uint64_t cursor = 0;
  for (std::size_t count = 0; count < pages && (count == 0 || cursor != 0); ++count) {
    redis::Pipeline pipeline;
    add_scan(pipeline, cursor, "*", 1000);
    model::ScanPage page = scan_page_in(server.run(pipeline).front());
    cursor = page.cursor;
    for (std::string& key : page.keys) {
      sample.is_followed = sample.is_followed || model::is_own_key(key);
      if (!model::is_own_key(key) && key.size() <= rules::KeyTemplate::kMaxBytes) sample.keys.push_back(std::move(key));
    }
  }
  sample.is_whole = sample.is_whole && cursor == 0;
  std::ranges::sort(sample.keys);
  sample.keys.erase(std::unique(sample.keys.begin(), sample.keys.end()), sample.keys.end());
}

/// Without INFO, those that a server has by default.
std::vector<int> databases_in_use(redis::Connection& server) {
  const redis::Reply info = server.exchange(redis::Pipeline().add({"INFO", "keyspace"}), now() + server.timeout())[0];
  std::vector<int> numbers(info.type == redis::Reply::Type::error ? kUsualDatabases : 0);
  std::iota(numbers.begin(), numbers.end(), 0);
  for (const std::string_view line : split(info.text, '\n')) {
    if (!line.starts_with("db")) continue;
    if (const auto number = parse_integer<int>(line.substr(2, line.find(':') - 2))) numbers.push_back(*number);
  }
  return numbers;
}

}  // namespace

KeySample sample_keys(const redis::Endpoint& endpoint, std::size_t pages) {
  KeySample sample;
  if (!endpoint.is_cluster()) {
    redis::Connection server(endpoint);
    add_keys_of(server, pages, sample);
    return sample;
  }
  const std::shared_ptr<const redis::Layout> layout = endpoint.topology->layout(now() + std::chrono::seconds(5));
  sample.is_whole = layout->nodes.size() <= kMostSampledServers;
  for (std::size_t node = 0; node < std::min(layout->nodes.size(), kMostSampledServers); ++node) {
    redis::Connection server(endpoint.at(layout->nodes[node].host));
    add_keys_of(server, pages, sample);
  }
  return sample;
}

std::vector<OtherDatabase> sample_other_databases(const redis::Endpoint& endpoint, std::size_t pages) {
  std::vector<OtherDatabase> others;
  if (endpoint.is_cluster()) return others;
  try {
    redis::Connection server(endpoint);
    for (const int number : databases_in_use(server)) {
      if (number == endpoint.database || others.size() + 1 == kUsualDatabases) continue;
      server.call({"SELECT", std::to_string(number)});
      OtherDatabase other{number};
      add_keys_of(server, pages, other.sample);
      if (!other.sample.keys.empty()) others.push_back(std::move(other));
    }
  } catch (const Error& error) {
    log::debug("not looking at further databases of Redis: {}", error.what());
  }
  return others;
}

}  // namespace freshet::cli
