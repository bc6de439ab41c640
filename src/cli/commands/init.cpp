#include "base/log.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/keyspace/drafted_rules.h"
#include "config/url.h"
#include "daemon/mixed_ports.h"
#include "drivers/drivers.h"

namespace freshet::cli {
namespace {

constexpr std::string_view kDraftAdvice = R"(
# These rules were drafted from {} in Redis. Freshet deletes whatever a rule's key matches, so a doubtful
# draft is commented out. A key does not show all that its value is made from: `reads` must have each query behind it.
# Then run `freshet check`.
)";

constexpr std::string_view kRuleAdvice = R"(
# One rule for each table. Change each key to the one that your application uses, and remove the rules that you do not
# need: Freshet deletes whatever a key matches. Then run `freshet check`.
#
#   key = "item:{id}"     the Redis keys; {id} is :id in the SQL
#   load = "select ..."   the query that gives the value. Freshet works out which changes drop which keys
#   reads = ["select ...", "select ..."]      in place of `load` and `format`, if your application stores the value itself
)";

std::string url_setting(const std::string& url, std::string_view variable) {
  const std::string safe = config::with_password_variable(url, variable);
  if (safe == url) return fmt::format("url = {}\n", toml_string(url));
  log::info("the config has ${{{0}}} in place of a password: export {0} before the next command", variable);
  return fmt::format("url = {}  # {} comes from the environment\n", toml_string(safe), variable);
}

/// Has no keys, and logs why, if Redis is empty or cannot be read.
KeySample sample_for_drafts(const redis::Endpoint& endpoint) {
  constexpr std::size_t kKeysInThousands = 100;
  constexpr std::size_t kPagesOfAShard = 20;
  if (const std::string problem = daemon::gateway_in_place_of_redis(endpoint); !problem.empty())
    throw ConfigError("--redis: " + problem);
  try {
    KeySample sample = sample_keys(endpoint, endpoint.is_cluster() ? kPagesOfAShard : kKeysInThousands);
    if (!sample.keys.empty()) return sample;
    log::info("Redis at {} has no keys to draft rules from, so there is a rule for each table", endpoint.address());
    for (const OtherDatabase& other : sample_other_databases(endpoint, 1))
      log::info("its database {0} has keys. If those are your application's, end --redis in /{0}", other.number);
    return sample;
  } catch (const Error& error) {
    log::warning("Redis's keys cannot be read, so there is a rule for each table: {}", error.what());
    return {.is_whole = false};
  }
}

std::string rules_text(const config::Config& servers, const std::vector<db::TableOutline>& tables) {
  const KeySample sample = sample_for_drafts(servers.redis);
  std::string text;
  if (!sample.keys.empty()) {
    const DraftedRules drafted = draft_rules(servers, tables, sample);
    const std::string keys = (sample.is_whole ? "the " : "a sample of ") + counted(sample.keys.size(), "key");
    log::info("drafted {} from {} in Redis, and {} more in comments{}", counted(drafted.active, "rule"), keys,
              drafted.doubtful, drafted.active > 0 ? "" : ". So there is a rule for each table too");
    text = fmt::format(kDraftAdvice, keys) + drafted.text;
    if (drafted.active > 0) return text;
  }
  const DraftedRules made_up = rules_for_tables(tables, sample);
  if (made_up.active == 0) log::warning("every rule is commented out. Choose some before you run `freshet check`");
  return text.append(kRuleAdvice).append(made_up.text);
}

}  // namespace

ExitStatus init_command(const InitOptions& options) {
  const std::string source(trim(options.source_url));
  const std::string cache(trim(options.redis_url));
  config::Config config{.source_url = config::expand_variables(source)};
  config::check_source_url(config.source_url);
  config.redis = redis::Endpoint::parse(config::expand_variables(cache));
  const std::unique_ptr<db::Source> database = drivers::open_source(config);
  const std::vector<db::TableOutline> tables = database->list_tables();
  if (tables.empty()) {
    throw Error(fmt::format("{} has no tables. Put your application's database in the URL.", database->address()));
  }
  std::string text = "[source]\n" + url_setting(source, "DB_PASSWORD");
  text += "\n[redis]\n" + url_setting(cache, "REDIS_PASSWORD");
  text +=
      "\n# Applications that use this port in place of Redis's have their late fills refused.\n# [gateway]\n# listen = "
      "\"127.0.0.1:6380\"\n";
  print_text(text + rules_text(config, tables));
  return ExitStatus::fine;
}

}  // namespace freshet::cli
