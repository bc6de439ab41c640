#include "config/config.h"

#include <fmt/core.h>

#include <cerrno>
#include <fstream>
#include <limits>
#include <system_error>

#include "base/text.h"
#include "config/gateway_section.h"
#include "config/memo_section.h"
#include "config/rule_section.h"
#include "config/syntax.h"
#include "config/table.h"
#include "config/url.h"
#include "model/guard.h"

namespace freshet::config {
namespace {

constexpr std::string_view kRunInit = "`freshet init --source URL --redis URL` prints a config to start from.";
constexpr std::uint16_t kHttpPort = 9380;

std::string read_url(const Setting& setting) {
  const std::string_view url = setting.word();
  // Trimmed again, since a variable that was read from a file often ends in a line break.
  return setting.located([&] { return std::string(trim(expand_variables(url))); });
}

std::string read_database_url(const Setting& setting) {
  std::string url = read_url(setting);
  setting.located([&] { check_source_url(url); });
  return url;
}

std::string read_follower_name(const Setting& setting) {
  const std::string_view name = setting.word();
  if (!model::is_follower_name(name)) {
    setting.fail(
        "`name` cannot name a follower. Use up to 40 lower-case letters, digits and _, beginning with a letter.");
  }
  return std::string(name);
}

void read_source_section(const Setting& table, Config& config) {
  const Section source(table, "[source]",
                       {"url", "replicas", "name", "retention_alarm", "allow_unbounded_slot", "trust_clean_restart"});
  config.source_url = read_database_url(source.require("url", R"(Add url = "postgres://user@host:5432/database".)"));
  if (const auto name = source.find("name")) config.name = read_follower_name(*name);
  if (const auto alarm = source.find("retention_alarm")) config.retention_alarm = alarm->size();
  if (const auto unbounded = source.find("allow_unbounded_slot")) {
    config.allow_unbounded_slot = unbounded->boolean();
    if (db::dialect_of(config.source_url) == db::Dialect::mysql)
      config.unused.push_back(unbounded->unused_message("on MySQL and MariaDB"));
  }
  if (const auto trust = source.find("trust_clean_restart")) {
    config.trust_clean_restart = trust->boolean();
    if (config.trust_clean_restart && db::dialect_of(config.source_url) != db::Dialect::mysql) {
      trust->fail(
          "`trust_clean_restart` is only for MySQL and MariaDB. A clean restart of PostgreSQL keeps the cache without "
          "it. Remove it.");
    }
  }
  if (const auto replicas = source.find("replicas")) {
    for (const Setting& url : replicas->list()) {
      if (db::dialect_of(config.replicas.emplace_back(read_database_url(url))) == db::dialect_of(config.source_url))
        continue;
      url.fail("a replica's URL is of another kind of database than `url`. Correct it, or remove it.");
    }
  }
}

void read_redis_section(const Setting& table, Config& config) {
  const Section section(table, "[redis]", {"url", "sweep_rate", "index_memory"});
  const Setting setting = section.require("url", R"(Add url = "redis://host:6379/0".)");
  config.redis_url = read_url(setting);
  config.redis = setting.located([&] { return redis::Endpoint::parse(config.redis_url); });
  if (const auto rate = section.find("sweep_rate")) {
    config.sweep_rate = static_cast<std::uint32_t>(rate->integer(1000, std::numeric_limits<std::uint32_t>::max()));
  }
  if (const auto memory = section.find("index_memory")) config.index_memory = memory->size(Setting::Zero::allowed);
}

}  // namespace

Config parse_config(std::string_view text, std::string_view file_name, NeedsRules needs_rules) {
  const toml::table document = parse_toml(text, file_name);
  const Setting whole(document, "", file_name);
  const Section root(whole, "the file", {"source", "redis", "gateway", "http", "memo", "cache"});

  Config config{.text_digest = digest(text)};
  read_source_section(root.require("source", fmt::format("Add a [source] section. {}", kRunInit)), config);
  read_redis_section(root.require("redis", fmt::format("Add a [redis] section. {}", kRunInit)), config);
  if (const auto gateway = root.find("gateway")) config.gateway = read_gateway_section(*gateway);
  if (const auto http = root.find("http")) {
    const auto listen = Section(*http, "[http]", {"listen"}).find("listen");
    config.http = listen ? read_listen(*listen, kHttpPort) : Listen{.port = kHttpPort};
  }
  if (const auto memo = root.find("memo"))
    config.memo = std::make_shared<db::MemoSettings>(read_memo_section(*memo, db::dialect_of(config.source_url)));
  if (const auto cache = root.find("cache")) {
    if (cache->is_table()) cache->fail("a rule's header has single brackets. Write [[cache]].");
    config.rules =
        read_rules(cache->list(), {db::dialect_of(config.source_url), config.gateway.has_value(), config.unused});
  }
  if (config.rules.empty() && !config.memo && needs_rules == NeedsRules::yes)
    whole.fail(fmt::format("there is no [[cache]] rule, and no [memo]. {}", kRunInit));
  return config;
}

Config load_config(const std::filesystem::path& file, NeedsRules needs_rules) {
  std::ifstream stream(file, std::ios::binary);
  // One byte over the limit is enough to refuse a file, however long it is.
  std::string text(kMaxConfigBytes + 1, '\0');
  stream.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (!stream.is_open() || stream.bad()) {
    const std::string cause = std::generic_category().message(errno);
    throw ConfigError(
        fmt::format("{}: cannot read the config: {}. Name the file with -c FILE. {}", file.string(), cause, kRunInit));
  }
  text.resize(static_cast<std::size_t>(stream.gcount()));
  return parse_config(text, file.string(), needs_rules);
}

}  // namespace freshet::config
