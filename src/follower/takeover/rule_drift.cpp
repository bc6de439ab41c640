#include "follower/takeover/rule_drift.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.h"
#include "rules/mapping/binding.h"

namespace freshet::follower {
namespace {

/// Whether the leader's rule `definition` is `rule` as it was before an edit, or will be after one.
bool is_version_of(const rules::Rule& rule, const model::Manifest& leaders, const std::string& definition) {
  if (const auto outline = leaders.outlines.find(definition); outline != leaders.outlines.end())
    return outline->second.name == rule.name || outline->second.key_template == rule.key.text();
  return leaders.rules.at(definition).prefix == rule.key.parts().front().text;
}

void keep_first_messages(std::vector<std::string>& messages, std::string_view rest) {
  constexpr std::size_t kMostNamed = 10;
  if (messages.size() <= kMostNamed) return;
  const std::size_t more = messages.size() - kMostNamed;
  messages.resize(kMostNamed);
  messages.push_back(fmt::format("{} {}.", rest, counted(more, "more rule")));
}

}  // namespace

std::vector<std::string> Drift::all() const {
  std::vector<std::string> messages = unfollowed;
  messages.insert(messages.end(), surplus.begin(), surplus.end());
  return messages;
}

Drift find_drift(const rules::Rules& rules, const model::Manifest& leaders) {
  constexpr std::string_view kFix = "Reload or restart each `freshet run` with the same config.";
  std::map<std::string, model::KeyPattern> only_theirs = leaders.rules;
  std::vector<const rules::Rule*> only_ours;
  Drift drift;
  for (const rules::Rule& rule : rules) {
    const std::string definition = definition_digest(rule);
    if (!leaders.rules.contains(definition)) only_ours.push_back(&rule);
    only_theirs.erase(definition);
    const auto uncached = leaders.uncached.find(definition);
    const auto misfit = leaders.misfits.find(definition);
    if (uncached != leaders.uncached.end() && uncached->second != leaders.split_brain) {
      drift.uncached.push_back(rules::uncached_problem(rule.name, uncached->second));
    } else if (misfit != leaders.misfits.end()) {
      drift.misfits.push_back(rules::misfit_problem(rule.name, misfit->second));
    }
    if (uncached != leaders.uncached.end()) ++drift.uncached_rules;
    if (uncached != leaders.uncached.end() || misfit != leaders.misfits.end()) drift.degraded.insert(rule.name);
  }
  if (!leaders.split_brain.empty()) drift.unfollowed.push_back(one_line(leaders.split_brain));
  for (const rules::Rule* rule : only_ours) {
    const auto version = std::ranges::find_if(
        only_theirs, [&](const auto& entry) { return is_version_of(*rule, leaders, entry.first); });
    const bool known = version != only_theirs.end();
    if (known) only_theirs.erase(version);
    drift.unfollowed.push_back(
        fmt::format("{}: the leader {} the rule {}, and so does not keep its keys fresh as this config says. {}",
                    rule->where, known ? "has another definition of" : "lacks", quoted(rule->name), kFix));
  }
  for (const auto& [definition, pattern] : only_theirs) {
    drift.surplus.push_back(fmt::format("only the leader has the rule {}, and still deletes its keys. {}",
                                        quoted(leaders.outline_of(definition).name), kFix));
  }
  keep_first_messages(drift.unfollowed, "the leader does not follow");
  keep_first_messages(drift.surplus, "only the leader has");
  keep_first_messages(drift.uncached, "nothing is cached for");
  keep_first_messages(drift.misfits, "the schema does not fit");
  drift.shapes.is_on = !leaders.memo.session.empty();
  for (const auto& [id, known] : leaders.memo.shapes) ++(known.tracking ? drift.shapes.tracked : drift.shapes.refused);
  return drift;
}

std::optional<Drift> DriftProbe::read(model::Store& store, const model::Watermark& mark) {
  if (!drift_ || digest_ != mark.manifest) {
    const std::string manifest = store.read_checkpoint().manifest;
    if (digest(manifest) != mark.manifest) return std::nullopt;
    drift_ = find_drift(rules_, model::Manifest::decode(manifest));
    digest_ = mark.manifest;
  }
  return drift_;
}

}  // namespace freshet::follower
