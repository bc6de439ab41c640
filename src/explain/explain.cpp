#include "explain/explain.h"

#include <fmt/format.h>

#include "audit/compare/key_speller.h"
#include "base/text.h"
#include "config/one_rule.h"
#include "explain/function_explanation.h"
#include "explain/inquiry.h"
#include "explain/key_explanation.h"
#include "journal/key_text.h"
#include "model/guard.h"
#include "rules/keys/near_miss.h"

namespace freshet::explain {
namespace {

bool exists(Inquiry& inquiry, const std::string& key) {
  return inquiry.look(key).seen.value.has_value();
}

/// The rule's key that `key` is in another spelling, as the audit judges that.
rules::Match meant_by(const rules::Router& router, std::string_view key) {
  if (model::is_own_key(key)) return {};
  for (const std::shared_ptr<const rules::Route>& route : router.routes()) {
    // A speller is slow to make.
    if (!route || !key.starts_with(route->prefix())) continue;
    if (std::optional<std::string> meant = audit::KeySpeller(*route).meant_by(key)) return {route, std::move(*meant)};
  }
  return {};
}

void explain_own_key(Explanation& out) {
  out.conclude(Verdict::no_rule, "It is one of Freshet's own keys, which no rule matches.");
  if (const std::optional<std::string_view> guarded = model::guarded_key(out.key))
    out.facts.push_back({"Guard of", std::string(*guarded)});
}

void explain_stray_key(Inquiry& inquiry, const rules::Router& router, Explanation& out) {
  out.conclude(Verdict::no_rule, "No rule matches it, so no change drops it.");
  if (inquiry.redis_failure().empty()) {
    out.cached = exists(inquiry, out.key);
    out.facts.push_back({"Cached", *out.cached ? "Yes. Only its TTL or a client will remove it." : "No."});
  }
  if (const std::optional<rules::NearMiss> near = rules::nearest_rule(router, out.key)) {
    out.nearest = inquiry.config().rules[near->rule].name;
    out.facts.push_back({"Nearest rule", fmt::format("{}. {}", out.nearest, near->difference)});
  } else if (!inquiry.config().rules.empty()) {
    std::vector<std::string> keys;
    for (const rules::Rule& rule : inquiry.config().rules) keys.push_back(rule.key.text());
    constexpr std::size_t kComparedBytes = 200;
    out.nearest =
        config::find_rule(inquiry.config().rules, nearest(out.key.substr(0, kComparedBytes), keys).value_or("")).name;
    out.facts.push_back({"Nearest rule", out.nearest + ", though none is close. `freshet check` lists them all."});
  }
  for (const model::RemovedRule& removed : inquiry.manifest().removed) {
    if (!model::PatternSet(std::set{removed.pattern}).matches(out.key)) continue;
    out.facts.push_back({"Removed rule", removed.outline.name + ". `freshet purge` drops its keys."});
  }
  for (const auto& [definition, pattern] : inquiry.manifest().rules) {
    if (!out.key.starts_with(pattern.prefix) || !model::PatternSet(std::set{pattern}).matches(out.key)) continue;
    out.summary = "No rule of this config matches it, but one of the leader's does.";
    out.facts.push_back({"The leader's rule", inquiry.manifest().outline_of(definition).name});
  }
}

void investigate(Inquiry& inquiry, const std::string& asked, Explanation& out) {
  const config::Config& config = inquiry.config();
  const bool has_redis = inquiry.redis_failure().empty();
  if (out.key != asked && has_redis && exists(inquiry, asked)) out.key = asked;

  const std::shared_ptr<const db::Schema> schema = inquiry.read_schema(config.rules);
  const rules::Router router(config.rules, {.schema = schema.get(), .manifest = &inquiry.manifest()},
                             db::dialect_of(config.source_url));
  const rules::Match match = router.find(out.key);
  const rules::Match meant = match ? match : meant_by(router, out.key);
  if (match.is_guess()) {
    out.conclude(Verdict::unknown,
                 schema ? match.refusal : "The database cannot be read: " + inquiry.database_failure());
  } else if (meant && meant.key != out.key && has_redis && exists(inquiry, out.key)) {
    explain_misspelled(meant, out);
  } else if (match && (match.key != out.key || match.route->matches(out.key))) {
    if (match.key != out.key)
      out.facts.push_back(
          {"Spelling", fmt::format("The gateway takes it for {}. So does this answer.", quoted(match.key))});
    explain_key(inquiry, router, match, schema.get(), out);
  } else if (config.memo && !has_redis) {
    out.conclude(Verdict::unknown,
                 "No rule matches it, and Redis cannot be asked for cached functions: " + inquiry.redis_failure());
  } else if (!config.memo || !explain_function(inquiry, out)) {
    model::is_own_key(out.key) ? explain_own_key(out) : explain_stray_key(inquiry, router, out);
  }
}

}  // namespace

Explanation explain(const config::Config& config, const std::string& asked, const ExplainOptions& options) {
  Inquiry inquiry(config, options);
  Explanation out{.key = journal::unescaped(asked), .time_ms = journal::in_millis(journal::wall_time())};
  try {
    investigate(inquiry, asked, out);
  } catch (const Stopped&) {
    throw;
  } catch (const Error& error) {
    out.conclude(Verdict::unknown, redis_down(error.what()));
  }
  return out;
}

}  // namespace freshet::explain
