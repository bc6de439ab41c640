#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "base/log.h"
#include "base/output.h"
#include "base/text.h"
#include "cli/commands.h"
#include "config/url.h"
#include "drivers/drivers.h"
#include "model/guard.h"

namespace freshet::cli {
namespace {

constexpr std::string_view kRuleAdvice = R"(
# One rule for each table. Change each key to the one that your application uses, and remove the rules that you do not
# need: Freshet deletes whatever a key matches. Then run `freshet check`.
#
#   key = "item:{id}"     the Redis keys; {id} is :id in the SQL
#   load = "select ..."   the query that gives the value. Freshet works out which changes drop which keys
#   reads = ["select ...", "select ..."]      in place of `load` and `format`, if your application stores the value itself
)";

std::string toml_string(const std::string& text) {
  std::ostringstream out;
  out << toml::toml_formatter(toml::value(text), toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string url_setting(const std::string& url, std::string_view variable) {
  const std::string safe = config::with_password_variable(url, variable);
  if (safe == url) return fmt::format("url = {}\n", toml_string(url));
  log::info("the config has ${{{0}}} in place of a password: export {0} before the next command", variable);
  return fmt::format("url = {}  # {} comes from the environment\n", toml_string(safe), variable);
}

std::string rule_for(const db::TableOutline& table) {
  std::string key = model::is_own_key(table.name + ":") ? "table:" : "";
  for (const char byte : table.name) key.append(byte == '{' || byte == '}' ? 2 : 1, byte);
  const auto spellable = [](const std::string& column) {
    return column.find_first_of("{}") == std::string::npos && column != "*" && trim(column) == column;
  };
  const bool keyed = !table.key.empty() && std::ranges::all_of(table.key, spellable);
  if (!keyed) {
    return fmt::format(
        "\n[[cache]]\nkey = {}  # it has no key to go by, so each change drops all of these\non = [{}]\n",
        toml_string(key + ":{*}"), toml_string(table.reference));
  }
  std::vector<std::string> conditions;
  conditions.reserve(table.key.size());
  for (const std::string& column : table.key) {
    key += ":{" + column + "}";
    conditions.push_back(fmt::format("{} = {}", table.sql_key[conditions.size()], db::sql_parameter(column)));
  }
  return fmt::format("\n[[cache]]\nkey = {}\nload = {}\nformat = \"json\"\n", toml_string(key),
                     toml_string(fmt::format("select * from {} where {}", table.sql_name, join(conditions, " and "))));
}

}  // namespace

ExitStatus init_command(const InitOptions& options) {
  const std::string source(trim(options.source_url));
  const std::string cache(trim(options.redis_url));
  const config::Config config{.source_url = config::expand_variables(source)};
  config::check_source_url(config.source_url);
  redis::Endpoint::parse(config::expand_variables(cache));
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
  text += kRuleAdvice;
  for (const db::TableOutline& table : tables) text += rule_for(table);
  print_text(text);
  return ExitStatus::fine;
}

}  // namespace freshet::cli
