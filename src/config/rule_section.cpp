#include "config/rule_section.h"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "base/text.h"
#include "config/key_variables.h"
#include "rules/formats/json_path.h"
#include "rules/mapping/binding.h"

namespace freshet::config {
namespace {

db::SqlTemplate read_sql(const Setting& setting, db::Dialect dialect) {
  const std::string_view text = setting.text();
  return setting.located([&] { return db::SqlTemplate(text, dialect); });
}

/// For a statement that is given nothing but a key, and perhaps one parameter more.
db::SqlTemplate read_sql_of_key(const Setting& setting, const rules::KeyTemplate& key, db::Dialect dialect,
                                std::string_view also = {}) {
  db::SqlTemplate sql = read_sql(setting, dialect);
  std::vector<std::string> placeholders = key.placeholders();
  if (!also.empty()) placeholders.emplace_back(also);
  for (const std::string& parameter : sql.parameters()) {
    if (std::ranges::find(placeholders, parameter) != placeholders.end()) continue;
    const std::string close = did_you_mean(parameter, placeholders);
    setting.fail(fmt::format("`{}` has the parameter {}, which is not a placeholder of the key.{}", setting.name(),
                             quoted(parameter), close.empty() ? " Add it to the key, in braces." : close));
  }
  return sql;
}

db::Dependency read_dependency(const Setting& entry, db::Dialect dialect) {
  if (entry.is_string()) return {.table = std::string(entry.word()), .where = entry.where()};
  if (!entry.is_table()) {
    entry.fail(
        R"(an entry of `on` has the wrong type. Write "table" or { table = "...", columns = [...], via = "..." }.)");
  }
  const Section section(entry, "an entry of `on`", {"table", "columns", "via"});
  db::Dependency dependency{.where = entry.where()};
  dependency.table = section.require("table", R"(Add one, such as table = "item".)").word();
  if (const auto columns = section.find("columns")) {
    for (const Setting& column : columns->list()) dependency.columns.emplace_back(column.word());
    if (dependency.columns.empty())
      columns->fail("`columns` is empty. Name a column, or remove it so that every update counts.");
  }
  if (const auto via = section.find("via")) dependency.via = read_sql(*via, dialect);
  return dependency;
}

rules::Format read_format(const Setting& setting) {
  return static_cast<rules::Format>(setting.choice(rules::format_names()));
}

Millis read_delete_again(const Setting& setting) {
  const Millis delay = setting.duration();
  if (delay > std::chrono::hours(1)) setting.fail(R"(`delete_again` is over an hour. Write "1h" or less.)");
  return delay;
}

Millis read_max_staleness(const Setting& setting) {
  const Millis allowed = setting.duration();
  if (allowed < std::chrono::seconds(1))
    setting.fail(R"(`max_staleness` is under a second. Write "1s" or more, or remove it so that keys go at once.)");
  if (allowed > std::chrono::hours(1)) setting.fail(R"(`max_staleness` is over an hour. Write "1h" or less.)");
  return allowed;
}

model::Level default_freshness(const rules::Rule& rule) {
  const Millis age = rule.max_staleness > Millis::zero() ? rule.max_staleness : std::chrono::seconds(10);
  return {.kind = model::Level::Kind::within, .age = age, .is_default = true};
}

void read_fill_settings(const Section& section, const RuleContext& context, rules::Rule& rule) {
  for (const auto& [name, time] : {std::pair("ttl", &rule.ttl), {"fill_window", &rule.fill_window}}) {
    const auto setting = section.find(name);
    if (setting) *time = setting->duration();
    if (*time == Millis::zero())
      setting->fail(fmt::format("`{}` is zero. Write a longer time, or remove it for the default.", name));
  }
  const auto freshness = section.find("freshness");
  rule.freshness = freshness ? read_freshness(*freshness) : default_freshness(rule);
  const auto refresh = section.find("refresh");
  if (!refresh || !refresh->boolean()) return;
  rule.refresh = rule.load && !rule.key.has_wildcard();
  if (!rule.refresh)
    context.unused.push_back(refresh->unused_message(rule.load ? "on a key with {*}" : "without `load`"));
  // The second delete would undo it.
  if (rule.refresh && rule.delete_again > Millis::zero())
    context.unused.push_back(refresh->unused_message("after `delete_again`"));
}

void read_write_settings(const Section& section, const RuleContext& context, rules::Rule& rule) {
  if (const auto write = section.find("write")) {
    const bool has_fields = rule.format == rules::Format::json || rule.format == rules::Format::hash;
    rule.write = has_fields || !context.has_gateway ? read_sql(*write, context.dialect)
                                                    : read_sql_of_key(*write, rule.key, context.dialect, "value");
  }
  if (const auto erase = section.find("delete")) rule.erase = read_sql_of_key(*erase, rule.key, context.dialect);
  const auto mode = section.find("write_mode");
  if (mode) rule.behind = mode->choice({"through", "behind"}) == 1;
  if (rule.behind && !rule.writes_sql()) context.unused.push_back(mode->unused_message("without `write` or `delete`"));
  for (const std::string_view name : {"write", "delete"}) {
    if (const auto sql = section.find(name); sql && !context.has_gateway)
      context.unused.push_back(sql->unused_message("without [gateway]"));
  }
}

void read_near(const Section& section, const RuleContext& context, rules::Rule& rule) {
  const auto near = section.find("near");
  rule.near = near && near->boolean();
  if (!rule.near) return;
  if (rule.writes_behind()) {
    near->fail(
        R"(a copy would hide the writes that are yet to reach SQL. Remove `near`, or write write_mode = "through".)");
  }
  if (!context.has_gateway) context.unused.push_back(near->unused_message("without [gateway]"));
}

void read_decoder_options(const Section& section, rules::Rule& rule) {
  if (const auto interpreter = section.find("audit_interpreter")) {
    rule.audit_interpreter = interpreter->word();
    if (!rule.has_shipped_decoder()) {
      interpreter->fail(R"(`audit_interpreter` runs a decoder that Freshet ships. Set `audit_decoder` to "django", )"
                        R"("rails" or "laravel", or remove it.)");
    }
  }
  if (const auto stream = section.find("audit_stream")) {
    rule.audit_stream = stream->boolean();
    if (rule.audit_decoder.empty() || rule.has_shipped_decoder())
      stream->fail("`audit_stream` is for a command of your own in `audit_decoder`. Write one, or remove it.");
  }
}

void read_audit_settings(const Section& section, const RuleContext& context, rules::Rule& rule) {
  if (const auto load = section.find("audit_load")) rule.audit_load = read_sql_of_key(*load, rule.key, context.dialect);
  const auto path = section.find("audit_path");
  const auto decoder = section.find("audit_decoder");
  if (path) {
    const std::string_view text = path->word();
    rule.audit_path = path->located([text] { return rules::parse_json_path(text); });
  }
  if (decoder) rule.audit_decoder = trim(decoder->text());
  if (decoder && (rule.audit_decoder.empty() || rule.audit_decoder.find('\0') != std::string::npos)) {
    decoder->fail(R"(`audit_decoder` is no command. Write one such as "gunzip", or remove it.)");
  }
  read_decoder_options(section, rule);
  for (const auto& setting : {path, decoder}) {
    if (setting && !rule.audited_load()) context.unused.push_back(setting->unused_message("without `audit_load`"));
  }
  const bool packed = decoder || (path && !rule.audit_path->empty());
  if (packed && rule.load && (context.has_gateway || rule.refresh)) {
    (decoder ? decoder : path)
        ->fail(
            "this says that the application packs its own values, but Freshet would fill the key with what `load` "
            "gives. "
            "Rename `load` to `audit_load`.");
  }
}

void read_derivation_settings(const Section& section, const RuleContext& context, rules::Rule& rule) {
  rule.sets_ttl = section.find("ttl").has_value();
  if (const auto reads = section.find("reads")) {
    for (const Setting& sql : reads->list()) rule.reads.push_back(read_sql_of_key(sql, rule.key, context.dialect));
    if (rule.reads.empty())
      reads->fail("`reads` is empty. List the queries that the value is made from, or remove it.");
  }
  rule.ignore = read_ignore(section);
  rule.functions = read_functions(section);
  for (const auto& setting : {section.find("ignore"), section.find("functions")}) {
    if (setting && !rule.is_derived()) context.unused.push_back(setting->unused_message("without `load` or `reads`"));
  }
}

/// The parameters of all of a rule's SQL that is given a key's values.
std::vector<std::string> parameters_in(const Section& section, db::Dialect dialect) {
  const auto reads = section.find("reads");
  std::vector<Setting> queries = reads ? reads->list() : std::vector<Setting>();
  for (const std::string_view name : {"load", "audit_load", "write", "delete"}) {
    if (const auto sql = section.find(name)) queries.push_back(*sql);
  }
  std::vector<std::string> names;
  for (const Setting& sql : queries) std::ranges::copy(read_sql(sql, dialect).parameters(), std::back_inserter(names));
  return names;
}

rules::Rule read_rule(const Section& section, const RuleContext& context) {
  const db::Dialect dialect = context.dialect;
  const Setting key = section.require("key", R"(Add one, such as key = "item:{id}".)");
  const std::string_view key_text = key.text();
  const std::vector<std::string> parameters =
      key_text.find("${") == std::string_view::npos ? std::vector<std::string>() : parameters_in(section, dialect);
  ExpandedKey expanded = key.located([&] { return expand_key(key_text, parameters); });
  rules::Rule rule{
      .key = std::move(expanded.key), .key_variables = std::move(expanded.variables), .where = key.where()};
  const auto name = section.find("name");
  rule.name = name ? name->word() : std::string_view(rule.key.text());

  const auto on = section.find("on");
  for (const Setting& entry : on ? on->list() : std::vector<Setting>())
    rule.on.push_back(read_dependency(entry, dialect));
  if (on && rule.on.empty()) on->fail(R"(`on` is empty. Name the tables, as in on = ["item"], or remove it.)");

  if (const auto load = section.find("load")) rule.load = read_sql_of_key(*load, rule.key, dialect);
  if (const auto format = section.find("format")) rule.format = read_format(*format);
  rule.delete_again = Millis(rule.load ? 0 : 500);
  if (const auto delay = section.find("delete_again")) rule.delete_again = read_delete_again(*delay);
  if (const auto allowed = section.find("max_staleness")) rule.max_staleness = read_max_staleness(*allowed);
  read_fill_settings(section, context, rule);
  read_write_settings(section, context, rule);
  read_near(section, context, rule);
  read_audit_settings(section, context, rule);
  read_derivation_settings(section, context, rule);
  if (!rule.is_derived()) {
    section.require("on", R"(Give the value's SQL as `load` or `reads`, or name its tables, as in on = ["item"].)");
  }
  rule.definition = definition_digest(rule);
  return rule;
}

}  // namespace

std::vector<std::string> read_ignore(const Section& section) {
  std::vector<std::string> items;
  const auto ignore = section.find("ignore");
  for (const Setting& item : ignore ? ignore->list() : std::vector<Setting>()) items.emplace_back(item.word());
  return items;
}

rules::Functions read_functions(const Section& section) {
  const auto setting = section.find("functions");
  if (!setting) return {};
  if (!setting->is_table())
    setting->fail(R"(`functions` has the wrong type. Write functions = { price_of = ["price"], slug = [] }.)");
  rules::Functions functions;
  for (const Setting& tables : setting->entries()) {
    std::vector<std::string>& names = functions[std::string(trim(tables.name()))];
    for (const Setting& table : tables.list()) names.emplace_back(table.word());
  }
  return functions;
}

model::Level read_freshness(const Setting& setting) {
  using enum model::Level::Kind;
  constexpr std::string_view kWithin = "within ";
  if (setting.word().starts_with(kWithin)) return {within, setting.duration(kWithin.size())};
  return {setting.choice({"eventual", "within 1s", "latest"}) == 0 ? eventual : latest};
}

rules::Rules read_rules(const std::vector<Setting>& tables, const RuleContext& context) {
  constexpr std::size_t kMaxRules = 10'000;
  if (tables.size() > kMaxRules) {
    tables[kMaxRules].fail(fmt::format("there are over {} rules. Merge some, with placeholders or {{*}}.", kMaxRules));
  }
  const std::vector<std::string> known{"name",          "key",           "on",
                                       "load",          "format",        "ttl",
                                       "freshness",     "refresh",       "delete_again",
                                       "fill_window",   "write",         "delete",
                                       "write_mode",    "audit_load",    "audit_path",
                                       "audit_decoder", "max_staleness", "reads",
                                       "ignore",        "functions",     "audit_interpreter",
                                       "audit_stream",  "near"};
  rules::Rules all;
  std::unordered_map<std::string, std::string> place_of_name;
  for (const Setting& table : tables) {
    const Section section(table, "[[cache]]", known);
    const rules::Rule& rule = all.emplace_back(read_rule(section, context));
    const auto [first, is_new] = place_of_name.try_emplace(rule.name, rule.where);
    if (is_new) continue;
    const Setting name = section.find("name").value_or(*section.find("key"));
    name.fail(
        fmt::format("the rule at {} has the same name. Give one of them another `name`, or merge their `on` lists.",
                    first->second));
  }
  return all;
}

}  // namespace freshet::config
